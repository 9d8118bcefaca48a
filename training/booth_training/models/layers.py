"""Pieces shared by the networks, which work on packed rows (see `booth.inference.packing`)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from booth.arrays import Array
from booth_training.models.checkpoints import Weights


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

    def __init__(self, weight: Tensor, bias: Tensor | None = None, headroom: float | None = None) -> None:
        """`weight` is [outputs, inputs], as checkpoints store it. With `headroom`, the result is float32 whatever the
        matrix is, and may be so many times larger than float16 holds."""
        super().__init__()
        self.matrix = nn.Parameter((weight / headroom if headroom else weight).T, requires_grad=False)
        self.headroom = headroom
        self.bias = None if bias is None else nn.Parameter(bias, requires_grad=False)
        self.change: nn.Module | None = None  # a low-rank adapter, until it is merged
        self._transposed: Tensor | None = None

    @classmethod
    def new(cls, inputs: int, outputs: int) -> Projection:
        """With random weights, to be trained."""
        weight = torch.randn(inputs, outputs).T * (2 / (inputs + outputs)) ** 0.5
        return cls(weight, torch.zeros(outputs)).requires_grad_()

    @classmethod
    def load(cls, weights: Weights, *names: str, first_scale: float = 1) -> Projection:
        """A checkpoint's linear layers or pointwise convolutions, side by side. Any of them may lack a bias."""

        def joined(parts: list[Tensor]) -> Tensor:
            return parts[0] if len(parts) == first_scale == 1 else torch.cat([parts[0] * first_scale, *parts[1:]])

        matrices = [weights[f"{name}.weight"].flatten(1) for name in names]
        biases = [weights.get(f"{name}.bias") for name in names]
        if all(bias is None for bias in biases):
            return cls(joined(matrices))
        filled = [torch.zeros(len(matrices[0])) if bias is None else bias for bias in biases]
        return cls(joined(matrices), joined(filled))

    def freeze_in_bfloat16(self) -> None:
        """Keeps a copy for each direction: a CPU multiplies a third faster by weights stored by column."""
        self.matrix.data = self.matrix.data.bfloat16()
        self._transposed = self.matrix.data.contiguous().T

    def forward(self, rows: Tensor) -> Tensor:
        if self._transposed is None:
            matrix = self.matrix
            product: Tensor = (rows.to(matrix.dtype) if matrix.dtype != torch.float32 else rows) @ matrix
        else:
            rows = rows.bfloat16()
            product = _FrozenProduct.apply(rows, self.matrix, self._transposed).float()
        if self.change is not None:
            product = product + self.change(rows)
        if self.headroom:
            product = product.float() * self.headroom
        return product if self.bias is None else product + self.bias


def layer_norm(weights: Weights) -> nn.LayerNorm:
    norm = nn.LayerNorm(len(weights["weight"]))
    norm.load_state_dict({name: weights[name] for name in ("weight", "bias")})
    return norm.requires_grad_(False)


def freeze_in_bfloat16(model: nn.Module) -> None:
    for module in model.modules():
        if isinstance(module, Projection):
            module.freeze_in_bfloat16()


def take(source: Tensor, index: Tensor) -> Tensor:
    """`source[index]`, in the form that exports as one Gather."""
    shape = (*index.shape, *source.shape[1:])
    if torch.onnx.is_in_onnx_export():
        return torch.onnx.ops.symbolic("Gather", (source, index), dtype=source.dtype, shape=shape)
    return source.index_select(0, index.flatten()).reshape(shape)


def put(cache: Tensor, index: Tensor, updates: Tensor) -> Tensor:
    """The cache with `updates` at the coordinates in `index`'s last axis. That happens in place, in the runtime
    and wherever no gradient is taken."""
    if torch.onnx.is_in_onnx_export():
        return torch.onnx.ops.symbolic("ScatterND", (cache, index, updates), dtype=cache.dtype, shape=cache.shape)
    write = cache.index_put if torch.is_grad_enabled() else cache.index_put_
    return write(index.unbind(-1), updates.to(cache.dtype))


def take_cells(grid: Tensor, cells: Tensor) -> Tensor:
    """[sequences, heads, positions, keys] to [rows, keys], summed over the heads. It exports without arithmetic on
    shapes, which a GPU's provider would leave to the CPU."""
    shape = (grid.numel() // grid.shape[3], 1, 1, grid.shape[3])
    if torch.onnx.is_in_onnx_export():  # to Reshape, 0 means the size that the axis has
        flat = torch.onnx.ops.symbolic("Reshape", (grid, torch.tensor([-1, 1, 1, 0])), dtype=grid.dtype, shape=shape)
    else:
        flat = grid.reshape(shape)
    return take(flat, cells).sum((1, 2, 3))


def spread_heads(rows: Tensor, spread: Tensor, head_size: int) -> Tensor:
    """[rows, width] to [sequences, heads, positions, head size]."""
    return take(rows.reshape(-1, head_size), spread)


def collect_heads(grid: Tensor, collect: Tensor, heads: int, head_size: int) -> Tensor:
    """[sequences, heads, positions, head size] to [rows, width]."""
    return take(grid.reshape(-1, head_size), collect).reshape(-1, heads * head_size)


def as_tensors(feeds: Mapping[str, Array], device: torch.device | str = "cpu") -> dict[str, Tensor]:
    return {name: torch.tensor(array, device=device) for name, array in feeds.items()}


def narrow(model: nn.Module, dtype: torch.dtype = torch.float16) -> None:
    """To half precision, but for the RMS norms: they read T5's residual stream, which outgrows it."""
    for module in model.modules():
        if not isinstance(module, nn.RMSNorm):
            module._apply(lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor, recurse=False)
