"""Low-rank adapters (LoRA, Hu et al. 2021) on every projection inside a network's layers."""

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from booth_training.models.layers import Projection


class LowRank(nn.Module):
    def __init__(self, matrix: Tensor, rank: int) -> None:
        super().__init__()
        inputs, outputs = matrix.shape
        self.down = nn.Parameter(torch.randn(inputs, rank) * inputs**-0.5)
        self.up = nn.Parameter(torch.zeros(rank, outputs))
        self.scale = float(matrix.std())  # T5's matrices differ 50-fold in size, and one rate must suit them all

    def forward(self, matrix: Tensor) -> Tensor:
        return torch.addmm(matrix, self.down, self.up, alpha=self.scale * len(matrix) ** 0.5)


def _adaptable(model: nn.Module) -> list[Projection]:
    return [module for name, module in model.named_modules() if isinstance(module, Projection) and "head" not in name]


def attach(model: nn.Module, rank: int) -> nn.ModuleList:
    adapters = nn.ModuleList()
    for projection in _adaptable(model):
        adapters.append(LowRank(projection.matrix, rank))
        parametrize.register_parametrization(projection, "matrix", adapters[-1])
    return adapters


def merge(model: nn.Module) -> None:
    for projection in _adaptable(model):
        parametrize.remove_parametrizations(projection, "matrix")
