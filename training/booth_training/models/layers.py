"""Pieces shared by the networks, which work on packed rows (see `booth.engine.packing`)."""

from typing import Any

import torch
from torch import Tensor, nn


class _FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, matrix: Tensor, transposed: Tensor) -> Tensor:
        context.transposed = transposed
        return rows @ matrix

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient @ context.transposed, None, None


class Projection(nn.Module):
    """A product with a weight matrix. Export quantizes exactly these."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        """`weight` is [outputs, inputs], as checkpoints store it."""
        super().__init__()
        self.matrix = nn.Parameter(weight.T, requires_grad=False)
        self.bias = None if bias is None else nn.Parameter(bias, requires_grad=False)
        self._transposed: Tensor | None = None

    def freeze_in_bfloat16(self) -> None:
        """Keeps a copy for each direction: a CPU multiplies a third faster by weights stored by column."""
        self.matrix.data = self.matrix.data.bfloat16()
        self._transposed = self.matrix.data.contiguous().T

    def forward(self, rows: Tensor) -> Tensor:
        if self._transposed is None:
            product: Tensor = rows @ self.matrix
        else:
            product = _FrozenProduct.apply(rows.bfloat16(), self.matrix, self._transposed).float()  # type: ignore[no-untyped-call]
        return product if self.bias is None else product + self.bias


def take(source: Tensor, index: Tensor) -> Tensor:
    """`source[index]`, in the form that exports as one Gather."""
    shape = (*index.shape, *source.shape[1:])
    if torch.onnx.is_in_onnx_export():
        return torch.onnx.ops.symbolic("Gather", (source, index), dtype=source.dtype, shape=shape)
    return source.index_select(0, index.flatten()).reshape(shape)


def put(cache: Tensor, index: Tensor, updates: Tensor) -> Tensor:
    """The cache with `updates` at the coordinates in `index`'s last axis. The runtime makes this happen in place."""
    if torch.onnx.is_in_onnx_export():
        return torch.onnx.ops.symbolic("ScatterND", (cache, index, updates), dtype=cache.dtype, shape=cache.shape)
    return cache.index_put(index.unbind(-1), updates)


def spread_heads(rows: Tensor, spread: Tensor, head_size: int) -> Tensor:
    """[rows, width] to [sequences, heads, positions, head size]."""
    return take(rows.reshape(-1, head_size), spread)


def collect_heads(grid: Tensor, collect: Tensor, heads: int, head_size: int) -> Tensor:
    """[sequences, heads, positions, head size] to [rows, width]."""
    return take(grid.reshape(-1, head_size), collect).reshape(-1, heads * head_size)
