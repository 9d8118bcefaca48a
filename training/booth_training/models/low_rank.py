"""Low-rank adapters (LoRA, Hu et al. 2021) on every projection inside a network's layers."""

import torch
from torch import Tensor, nn

from booth_training.models.layers import Projection


class LowRank(nn.Module):
    """A change of a matrix, in units of its deviation: T5's differ 50-fold in size, and one rate must suit them all.

    `by_column` takes each column's own, which keeps the small queries apart from the keys and values beside them.
    """

    scale: Tensor

    def __init__(self, matrix: Tensor, rank: int, by_column: bool) -> None:
        super().__init__()
        inputs, outputs = matrix.shape
        self.down = nn.Parameter(torch.randn(inputs, rank) * inputs**-0.5)
        self.up = nn.Parameter(torch.zeros(rank, outputs))
        self.register_buffer("scale", matrix.std(0 if by_column else None) * inputs**0.5, persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        return rows @ self.down.to(rows.dtype) @ (self.up * self.scale).to(rows.dtype)


def _adaptable(model: nn.Module) -> list[Projection]:
    return [module for name, module in model.named_modules() if isinstance(module, Projection) and "head" not in name]


def attach(model: nn.Module, rank: int, by_column: bool = False) -> nn.ModuleList:
    adapters = nn.ModuleList()
    for projection in _adaptable(model):
        projection.change = LowRank(projection.matrix, rank, by_column)
        adapters.append(projection.change)
    return adapters


@torch.no_grad()
def merge(model: nn.Module) -> None:
    for projection in _adaptable(model):
        change = projection.change
        assert isinstance(change, LowRank)
        projection.matrix.data = torch.addmm(projection.matrix, change.down, change.up * change.scale)
        projection.change = None
