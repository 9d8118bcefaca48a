"""A recurrent layer on packed rows. In a decoder, a cache holds its state after every position."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from booth_training.models.layers import put
from booth_training.models.seq2seq import Heads, Inputs, TargetInputs

Cell = Literal["RNN", "GRU", "LSTM"]

ONNX_GATES = {"RNN": [0], "GRU": [1, 0, 2], "LSTM": [0, 3, 1, 2]}  # PyTorch's gates, in ONNX's order


class Recurrence(nn.Module):
    def __init__(self, cell: Cell, heads: Heads) -> None:
        super().__init__()
        self.cell, self.heads, self.width = cell, heads, heads.number * heads.size
        self.layer: Any = getattr(nn, cell)(self.width, self.width)

    def forward(self, rows: Tensor, inputs: Inputs, first: Tensor | None = None) -> Tensor:
        """Padding follows each sequence, so it changes nothing. `first` is [1, sequences, width]."""
        steps = self.heads.spread(rows, inputs).permute(2, 0, 1, 3).flatten(2)
        states = self._exported(steps, first) if torch.onnx.is_in_onnx_export() else self.layer(steps, first)[0]
        return self.heads.collect(states.unflatten(2, self.heads).permute(1, 2, 0, 3), inputs)

    def resume(self, rows: Tensor, inputs: TargetInputs, cache: Tensor) -> tuple[Tensor, Tensor]:
        """Starts from the state before each sequence's first row, which is zero at position 0."""
        before = (1 - (inputs.span + 1 - inputs.places[:, :1]).abs()).relu().to(cache.dtype)
        states = self.forward(rows, inputs, (before[:, None, None] @ cache).reshape(1, -1, self.width).to(rows.dtype))
        return states, put(cache, inputs.writes, states.reshape(-1, *self.heads))

    def _exported(self, steps: Tensor, first: Tensor | None) -> Tensor:
        """PyTorch's exporter would unroll the layer for one length."""
        order = ONNX_GATES[self.cell]

        def reordered(name: str) -> Tensor:
            gates = getattr(self.layer, name + "_l0").split(self.width)
            return torch.cat([gates[index] for index in order])[None]

        bias = torch.cat([reordered("bias_ih"), reordered("bias_hh")], dim=1)
        inputs = [
            steps,
            reordered("weight_ih"),
            reordered("weight_hh"),
            bias,
            *([] if first is None else [None, first]),
        ]
        options: dict[str, Any] = {"hidden_size": self.width} | (
            {"linear_before_reset": 1} if self.cell == "GRU" else {}
        )
        shape = (steps.shape[0], 1, steps.shape[1], self.width)
        return torch.onnx.ops.symbolic(self.cell, inputs, options, dtype=steps.dtype, shape=shape).squeeze(1)
