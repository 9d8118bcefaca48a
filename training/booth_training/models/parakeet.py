"""Parakeet TDT: the Conformer encoder, an LSTM predictor, and a joint network over tokens and durations."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from booth.errors import ModelUnavailable
from booth_training.models.adapter import PRIMER_SLOTS
from booth_training.models.checkpoints import Pretrained, Weights
from booth_training.models.conformer import ConformerEncoder, conformer_shape
from booth_training.models.layers import Projection, take
from booth_training.models.recognizers import RecognizerModel, Step

SHIPPED_ADAPTER = Path(__file__).with_name("streaming_adapter.safetensors")


class Transducer(Step):
    embedding: Tensor
    durations: Tensor

    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__(config["blank_token_id"], config["decoder_hidden_size"], config["vocab_size"])
        self.outputs = [config["vocab_size"], len(config["durations"])]
        self.state_shape = (2 * config["num_decoder_layers"], config["decoder_hidden_size"])
        lstm = weights.under("decoder.lstm")
        self.gates = nn.ModuleList(
            nn.ModuleList(
                Projection(lstm[f"weight_{part}_l{layer}"], lstm[f"bias_{part}_l{layer}"]) for part in ("ih", "hh")
            )
            for layer in range(config["num_decoder_layers"])
        )
        projector = weights.under("decoder.decoder_projector")
        self.prediction = Projection(projector["weight"], projector["bias"])
        self.head = Projection(weights["joint.head.weight"], weights["joint.head.bias"])
        self.register_buffer("embedding", weights["decoder.embedding.weight"])
        self.register_buffer("durations", torch.tensor(config["durations"], dtype=torch.int32))

    def predict(self, token: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """One LSTM step. `state` is [batch, 2 x layers, width]: each layer's output, then its cell."""
        rows = take(self.embedding, token)
        before, after = state.unbind(1), []
        layer: Any
        for index, layer in enumerate(self.gates):
            gates = layer[0](rows) + layer[1](before[2 * index])
            admit, retain, candidate, emit = gates.split(self.state_shape[1], dim=1)
            cell = retain.sigmoid() * before[2 * index + 1] + admit.sigmoid() * candidate.tanh()
            rows = emit.sigmoid() * cell.tanh()
            after += [rows, cell]
        return self.prediction(rows), torch.stack(after, dim=1)

    def join(self, frame: Tensor, prediction: Tensor) -> list[Tensor]:
        """The logits of tokens and of durations."""
        return list(self.head((frame + prediction).relu()).split(self.outputs, dim=1))

    def score(self, frame: Tensor, token: Tensor, state: Tensor) -> list[Tensor]:
        prediction, state = self.predict(token, state)
        tokens, durations = self.join(frame, prediction)
        return [tokens, take(self.durations, durations.argmax(1)), state]


class Parakeet(RecognizerModel):
    encoder: ConformerEncoder
    transducer: Transducer

    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__()
        config, weights = pretrained.config, pretrained.weights()
        self.shape = conformer_shape(pretrained, PRIMER_SLOTS)
        self.encoder = ConformerEncoder(weights, self.shape, Projection.load(weights, "encoder_projector"))
        self.transducer = Transducer(weights, config)

    def adapter(self) -> nn.ModuleList:
        return nn.ModuleList(self.encoder.adapters)

    def load_adapter(self, path: Path) -> None:
        try:
            self.adapter().load_state_dict(load_file(path))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise ModelUnavailable(f"{path} is not a streaming adapter for this model: {error!s:.200}") from error
