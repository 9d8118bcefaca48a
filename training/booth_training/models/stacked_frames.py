"""Wu and Qin's (2022) recognizer: ReLU layers on MFCCs. Stacking frames and training with CTC are our choices."""

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from torch import Tensor, nn

from booth.audio.features import MEL_BINS, MELS_PER_FRAME, SAMPLE_RATE
from booth.families.conformer.inputs import EncoderShape
from booth_training.models.layers import Projection, take
from booth_training.models.recognizers import EncoderInputs, RecognizerModel, Step, in_line

STACKED_FRAMES = "booth_recognizer"  # the `model_type` in the config.json of such a run


class StackedFramesSize(BaseModel):
    model_config = ConfigDict(extra="forbid")

    layers: PositiveInt
    width: PositiveInt
    coefficients: PositiveInt
    context_frames: PositiveInt  # of 80 ms, on each side
    highest_hertz: float = Field(default=SAMPLE_RATE / 2, gt=1000)
    dropout: float = 0.1


def cepstrum(size: StackedFramesSize) -> Tensor:
    """[mel bins, coefficients]. MFCCs are linear in the log-mels, so librosa's transform is one matrix in the graph."""
    import librosa

    centres = librosa.mel_frequencies(MEL_BINS + 2, fmax=SAMPLE_RATE / 2)[1:-1]
    kept = np.eye(MEL_BINS, dtype=np.float32)[centres <= size.highest_hertz]
    return torch.tensor(librosa.feature.mfcc(S=kept, n_mfcc=size.coefficients).T).contiguous()


class StackedEncoder(nn.Module):
    cepstrum: Tensor
    zero_row: Tensor

    def __init__(self, size: StackedFramesSize, vocabulary: int) -> None:
        super().__init__()
        self.frame_width, self.taps = size.coefficients * MELS_PER_FRAME, 2 * size.context_frames + 1
        self.register_buffer("cepstrum", torch.zeros(MEL_BINS, size.coefficients))
        self.register_buffer("zero_row", torch.zeros(1, self.frame_width), persistent=False)
        inputs = [self.taps * self.frame_width] + [size.width] * (size.layers - 1)
        self.layers = nn.ModuleList(Projection.new(width, size.width) for width in inputs)
        self.norm = nn.LayerNorm(inputs[0])
        self.dropout = nn.Dropout(size.dropout)
        self.head = Projection.new(size.width, vocabulary)

    def forward(self, inputs: EncoderInputs, caches: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """Each frame's logits."""
        frames = take((inputs.features @ self.cepstrum).reshape(-1, self.frame_width), inputs.frames)
        line, cache = in_line(frames.to(self.zero_row.dtype), self.zero_row, inputs, caches[0])
        rows = self.norm(torch.cat([take(line[tap:], inputs.conv_rows) for tap in range(self.taps)], dim=1))
        for layer in self.layers:
            rows = self.dropout(layer(rows).relu())
        return self.head(rows), [cache]


class Collapse(Step):
    """Greedy CTC decoding as a transducer: a frame emits its label, CTC's blank too, unless the last one did."""

    def __init__(self, vocabulary: int) -> None:
        super().__init__(blank=vocabulary, width=vocabulary, tokens=vocabulary)
        self.state_shape = (1, 1)

    def score(self, frame: Tensor, token: Tensor, state: Tensor) -> list[Tensor]:
        return [frame, token * 0 + 1, state]

    def emitted(self, best: Tensor, token: Tensor) -> Tensor:
        return torch.where(best == token, self.blank, best)


class StackedFrames(RecognizerModel):
    encoder: StackedEncoder

    def __init__(self, size: StackedFramesSize, vocabulary: int) -> None:
        super().__init__()
        self.encoder, self.transducer = StackedEncoder(size, vocabulary), Collapse(vocabulary)
        self.shape = EncoderShape(1, 1, self.encoder.frame_width, size.context_frames, primer_slots=0, attends=False)
