"""A recognizer from scratch, with CTC."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field, PositiveFloat, PositiveInt, field_validator
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from booth.arrays import Floats
from booth.audio.features import FRAME_SAMPLES, SAMPLE_RATE, utterance_features
from booth.errors import BadFile
from booth.families.conformer.inputs import Window
from booth.languages import language_code
from booth_training import augment
from booth_training.manifests import Utterance, read_utterances
from booth_training.models.stacked_frames import STACKED_FRAMES, StackedFrames, StackedFramesSize, cepstrum
from booth_training.tasks.supervised import write_config
from booth_training.trainer import Outcome, Schedule, Task, Turn, Update
from booth_training.transcribed_speech import split_speech
from booth_training.vocabulary import END, learn_vocabulary

DEGRADED_SHARE = 0.25
LONGEST_GAP = 0.9  # seconds: what voice detection lets through between words


class Settings(Schedule):
    manifest: str
    language: str
    model: StackedFramesSize
    vocabulary: int = Field(gt=16)
    rate: PositiveFloat
    batch_frames: PositiveInt  # of 80 ms, for each process
    round_batches: PositiveInt
    most_joined: PositiveInt  # utterances in one example

    _code = field_validator("language")(language_code)


class Clip(NamedTuple):
    samples: Floats
    tokens: list[int]


def _silence(random: Generator) -> Floats:
    return np.zeros(int(LONGEST_GAP * SAMPLE_RATE * random.random() ** 3), np.float32)


class Training(Task):
    def __init__(self, settings: Settings, data: Path, folder: Path, device: torch.device) -> None:
        self.settings, split = settings, split_speech(data / settings.manifest, folder)
        self._tokenizer = learn_vocabulary(
            (" ".join(str(row.text).split()) for row in split.train), settings.vocabulary, folder
        )
        self._clips, held_out = self._read(split.train), self._read(split.validation)
        self.trained = self.model = StackedFrames(settings.model, self._tokenizer.get_vocab_size())
        self.model.encoder.cepstrum = cepstrum(settings.model)
        self.model.to(device)
        random = np.random.default_rng(0)
        self._held_out = [self._joined([clip], random) for clip in held_out]
        write_config(folder, model_type=STACKED_FRAMES, model=settings.model.model_dump(), language=settings.language)

    def _read(self, rows: list[Utterance]) -> list[Clip]:
        clips = []
        for row, samples in zip(rows, read_utterances(rows), strict=True):
            if len(samples) < FRAME_SAMPLES:
                raise BadFile(f"{row.audio} has less than 80 ms of audio at {row.offset:g} s")
            clips.append(Clip(samples, self._tokenizer.encode(" ".join(str(row.text).split())).ids[:-1]))
        return clips

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.model.parameters()), "lr": self.settings.rate}]

    def updates(self, turn: Turn) -> Sequence[Update]:
        random = np.random.default_rng([self.settings.seed, *turn])
        return [partial(self._teach, random)] * self.settings.round_batches

    def validate(self) -> dict[str, float]:
        return {"loss": float(np.mean([self._loss([clip]).item() for clip in self._held_out]))}

    def _joined(self, clips: list[Clip], random: Generator) -> Clip:
        pieces = [_silence(random)[: SAMPLE_RATE // 2]]
        for clip in clips:
            pieces += [augment.set_level(clip.samples, random.uniform(-28, -20)), _silence(random)]
        return Clip(np.concatenate(pieces), [token for clip in clips for token in clip.tokens])

    def _teach(self, random: Generator) -> Outcome:
        batch: list[Clip] = []
        while sum(len(clip.samples) for clip in batch) < self.settings.batch_frames * FRAME_SAMPLES:
            count = 1 if random.random() < 0.5 else random.integers(self.settings.most_joined) + 1
            samples, tokens = self._joined(
                [self._clips[i] for i in random.integers(len(self._clips), size=count)], random
            )
            samples = augment.change_speed(samples, random) if len(samples) > 2 * FRAME_SAMPLES else samples
            batch.append(
                Clip(augment.degrade(samples, [], random) if random.random() < DEGRADED_SHARE else samples, tokens)
            )
        return Outcome(self._loss(batch))

    def _loss(self, batch: list[Clip]) -> torch.Tensor:
        """The end token, which no transcript holds, is CTC's blank."""
        windows = [Window.whole(utterance_features(clip.samples), slot) for slot, clip in enumerate(batch)]
        logits, _ = self.model.encode(windows, self.model.empty_caches(len(batch), 1), adapted=0, ring=1)
        frames, counts = [window.frames for window in windows], [len(clip.tokens) for clip in batch]
        padded = pad_sequence(list(logits.float().log_softmax(1).split(frames)))
        tokens = torch.tensor(
            [token for clip in batch for token in clip.tokens], dtype=torch.long, device=logits.device
        )
        total = functional.ctc_loss(padded, tokens, frames, counts, END, "sum", zero_infinity=True)  # type: ignore[arg-type]
        return total / max(sum(counts), 1)
