"""Int8 for the CPU: weights with a scale per column, and activations with a scale per row.

One scale for a whole input, as ONNX Runtime's dynamic quantization takes, would let one stream change another's result.
"""

from typing import Any

import numpy as np
import onnx_ir as ir

from booth.arrays import Floats

SILU_LOWEST = -0.2785


class _Builder:
    """Adds nodes before `anchor`."""

    def __init__(self, graph: ir.Graph) -> None:
        self.graph = graph
        self.anchor: ir.Node

    def constant(self, name: str, value: Any) -> ir.Value:
        if name not in self.graph.initializers:
            tensor = ir.tensor(np.asarray(value), name=name)
            self.graph.register_initializer(ir.val(name, tensor.dtype, np.shape(value), const_value=tensor))
        return self.graph.initializers[name]

    def zero_point(self, zero: int) -> ir.Value:
        return self.constant(f"zero_at_{zero}", np.uint8(zero))

    def node(self, operator: str, *inputs: ir.Value, domain: str = "", **attributes: Any) -> ir.Value:
        node = ir.node(operator, inputs, attributes, domain=domain)
        self.graph.insert_before(self.anchor, node)
        return node.outputs[0]


def _int8(matrix: Floats, axis: int) -> tuple[np.typing.NDArray[np.int8], Floats]:
    scale = np.maximum(np.abs(matrix).max(axis=axis, keepdims=True), 1e-20) / np.float32(127)
    return np.ascontiguousarray(np.rint(matrix / scale), np.int8), scale.astype(np.float32)


def _lowest(rows: ir.Value) -> float | None:
    """The least that an activation function can give. Knowing it leaves more of the 8 bits for the positive side."""
    node = rows.producer()
    if node and node.op_type == "Mul":
        first, second = node.inputs
        gate = second.producer() if second else None
        return SILU_LOWEST if gate and gate.op_type == "Sigmoid" and gate.inputs[0] is first else None
    return 0.0 if node and node.op_type == "Relu" else None


def _quantized_rows(build: _Builder, rows: ir.Value) -> tuple[ir.Value, ir.Value, int]:
    """Unsigned bytes, each row's peak, and their zero point. Signed activations are slow on most x86 processors.

    A row of zeros divides to NaN and so to arbitrary bytes, which its peak of zero cancels.
    """
    lowest = _lowest(rows)
    zero = 128 if lowest is None else 32 if lowest else 0
    steps = 255 - zero
    sizes = build.node("Abs", rows) if lowest is None else rows
    peak = build.node("ReduceMax", sizes, build.constant("last_axis", [1]))
    if lowest:  # so that the steps below zero reach the lowest value
        peak = build.node("Max", peak, build.constant("least_peak", np.float32(-lowest * steps / zero)))
    step = build.constant(f"step_of_{steps}", np.float32(1 / steps))
    return build.node("QuantizeLinear", build.node("Div", rows, peak), step, build.zero_point(zero)), peak, zero


def quantize(model: ir.Model) -> None:
    """Rewrites the products of `Projection` modules, and the lookups in embeddings."""
    graph, build = model.graph, _Builder(model.graph)
    graph.opset_imports["com.microsoft"] = 1
    quantized: dict[ir.Value, tuple[ir.Value, ir.Value, int]] = {}
    for name, weight in list(graph.initializers.items()):
        if not name.endswith(("matrix", "embedding")) or weight.const_value is None:
            continue
        values, scales = _int8(weight.const_value.numpy(), axis=0 if name.endswith("matrix") else 1)
        for node in weight.consumers():
            build.anchor = node
            table = build.constant(f"{name}.int8", values)
            (other,) = [value for value in node.inputs if value is not None and value is not weight]
            if node.op_type == "Gather":
                rows = build.node("Cast", build.node("Gather", table, other), to=ir.DataType.FLOAT)
                result = build.node("Mul", rows, build.node("Gather", build.constant(f"{name}.scale", scales), other))
            else:
                if other not in quantized:
                    quantized[other] = _quantized_rows(build, other)
                rows, peaks, zero = quantized[other]
                column_scales = build.constant(f"{name}.scale_{zero}", scales[0] / np.float32(255 - zero))
                inputs = rows, table, peaks, column_scales, build.zero_point(zero)
                result = build.node("MatMulIntegerToFloat", *inputs, domain="com.microsoft")
            ir.convenience.replace_nodes_and_values(graph, node, [node], [], node.outputs, [result])
        del graph.initializers[name]
    graph.sort()
