"""Moves outliers from activations into weights before quantizing (SmoothQuant, Xiao et al. 2023).

A few channels of a norm's output are far larger than the rest, and would use up a row's 8 bits. Dividing them in the
norm and multiplying them in the next matrix leaves the float result as it was.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from booth_training.models.layers import Projection


def _normed_products(model: nn.Module) -> dict[nn.Module, Projection]:
    """By the models' convention, in a block with a projection named `expand`, `norm` feeds that and nothing else."""
    blocks: list[Any] = list(model.modules())
    return {block.norm: block.expand for block in blocks if isinstance(getattr(block, "expand", None), Projection)}


@torch.no_grad()
def smooth(model: nn.Module, calibrate: Callable[[], object]) -> None:
    """`calibrate` runs the model on typical input."""
    products = _normed_products(model)
    peaks: dict[Any, Tensor] = {}

    def watch(norm: nn.Module, _: object, rows: Tensor) -> None:
        peaks[norm] = rows.abs().amax(0).maximum(peaks.get(norm, torch.tensor(1e-3)))

    hooks = [norm.register_forward_hook(watch) for norm in products]
    calibrate()
    for hook in hooks:
        hook.remove()
    for norm, peak in peaks.items():
        matrix = products[norm].matrix
        factor = (peak / matrix.abs().amax(1).clamp(min=1e-5)).sqrt()
        matrix.data = matrix * factor[:, None]
        for parameter in norm.parameters():
            parameter.data = parameter / factor
