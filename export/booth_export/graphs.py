"""One PyTorch module to one ONNX graph, checked against the module."""

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir
import torch
from onnx_ir.passes import common as passes
from onnxscript.optimizer import optimize
from torch import Tensor, nn

from booth.arrays import Feeds
from booth.engine.bundle import Precision
from booth.engine.graph import Graph
from booth.errors import ModelUnavailable
from booth_export.quantize import quantize, write_probe
from booth_export.smoothing import smooth

OPSET = 23
# The largest error that passes, relative to an output's norm, and the least share of equal token ids.
TOLERANCES = {"float32": (1e-3, 1.0), "int8": (0.25, 0.75)}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GraphSpec:
    name: str
    module: nn.Module
    call: Callable[[dict[str, Tensor]], Sequence[Tensor]]  # runs the module on named inputs
    outputs: list[str]
    varying: Callable[[str], Sequence[int]]  # the axes of an input that change from call to call
    examples: Sequence[Feeds]  # the first is traced, so none of its varying axes may be 1; all are checked


class _Flat(nn.Module):
    def __init__(self, spec: GraphSpec) -> None:
        super().__init__()
        self.module, self._call, self._names = spec.module, spec.call, list(spec.examples[0])

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        return tuple(self._call(dict(zip(self._names, inputs, strict=True))))


def as_tensors(feeds: Mapping[str, Any]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in feeds.items()}


def write_graph(spec: GraphSpec, folder: Path, precision: Precision) -> None:
    log.info("Exporting the %s", spec.name)
    if precision == "int8":
        smooth(spec.module, lambda: [spec.call(as_tensors(feeds)) for feeds in spec.examples])
    inputs = as_tensors(spec.examples[0])
    shapes = [dict.fromkeys(spec.varying(name), torch.export.Dim.DYNAMIC) for name in inputs]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _Flat(spec).eval(),
            (list(inputs.values()),),
            input_names=list(inputs),
            output_names=spec.outputs,
            dynamic_shapes=(shapes,),
            opset_version=OPSET,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    model = program.model
    if precision == "int8":
        quantize(model)
        write_probe(folder)
    optimize(model)
    passes.ClearMetadataAndDocStringPass()(model)  # stack traces, with the paths of this machine
    ir.save(model, folder / f"{spec.name}.onnx", external_data=f"{spec.name}.weights")


@torch.no_grad()
def check_graph(spec: GraphSpec, folder: Path, precision: Precision) -> None:
    graph = Graph(folder / f"{spec.name}.onnx")
    error, agreement = 0.0, 1.0
    for feeds in spec.examples:
        for ours, tensor in zip(graph(feeds), spec.call(as_tensors(feeds)), strict=True):
            theirs = tensor.numpy()
            if theirs.dtype.kind == "i":
                agreement = min(agreement, float(np.mean(ours == theirs)))
            else:
                error = float(np.maximum(error, np.linalg.norm(ours - theirs) / (np.linalg.norm(theirs) + 1e-9)))
    summary = f"the largest relative error is {error:.1e}, and {agreement:.0%} of its choices agree"
    max_error, min_agreement = TOLERANCES[precision]
    if not (error <= max_error and agreement >= min_agreement):
        raise ModelUnavailable(f"The exported {spec.name} differs from PyTorch: {summary}")
    log.info("Checked the %s against PyTorch: %s", spec.name, summary)
