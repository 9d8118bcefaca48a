"""The streaming adapter: a few weights a layer that keep a whole-utterance encoder transcribing on cut audio."""

import torch
from torch import Tensor, nn

PRIMER_SLOTS = 16
RANK = 16


class LayerAdapter(nn.Module):
    """Keys and values without a position, which every frame may attend to, and a low-rank change of the output.

    Parameters are in units of the deviations that `calibrate` measures, so one learning rate suits every layer.
    """

    key_scale: Tensor
    value_scale: Tensor
    output_scale: Tensor

    def __init__(self, heads: int, width: int) -> None:
        super().__init__()
        self.keys = nn.Parameter(torch.zeros(heads, PRIMER_SLOTS, width // heads))
        self.values = nn.Parameter(torch.zeros(heads, PRIMER_SLOTS, width // heads))
        self.bias = nn.Parameter(torch.zeros(width))
        self.down = nn.Parameter(torch.randn(width, RANK) * width**-0.5)
        self.up = nn.Parameter(torch.zeros(RANK, width))
        self.register_buffer("key_scale", torch.ones(heads, 1, width // heads))
        self.register_buffer("value_scale", torch.ones(heads, 1, width // heads))
        self.register_buffer("output_scale", torch.ones(width))

    @torch.no_grad()
    def calibrate(self, keys: Tensor, values: Tensor, outputs: Tensor) -> None:
        """Starts from one real utterance: its [heads, frames, head size] keys and values, and the layer's outputs."""
        chosen = torch.linspace(0, keys.shape[1] - 1, PRIMER_SLOTS).long()
        for primer, scale, seen in (self.keys, self.key_scale, keys), (self.values, self.value_scale, values):
            scale.copy_(seen.std(dim=1, keepdim=True).clamp(min=1e-3))
            primer.copy_(seen[:, chosen] / scale)
        self.output_scale.copy_(outputs.std(dim=0).clamp(min=1e-3))

    def primer(self) -> tuple[Tensor, Tensor]:
        return self.keys * self.key_scale, self.values * self.value_scale

    def forward(self, rows: Tensor, adapted: Tensor) -> Tensor:
        change = rows @ (self.down / self.output_scale[:, None]) @ (self.up * self.output_scale * adapted)
        return rows + change + self.bias * self.output_scale * adapted
