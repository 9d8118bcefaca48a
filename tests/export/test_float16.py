import onnx
import pytest
import torch

from booth.errors import BoothError
from booth_bench.half_precision import HalfWatch, half_interpreter
from booth_bench.random_models import ADAPTER
from booth_export.bundles import export_bundle
from tests.helpers import FIRST_SECONDS, FIRST_SENTENCE, seconds, text_of, words

# ONNX Runtime 1.32's CUDA provider has float16 kernels for these at opset 23.
ON_CUDA = """Add ArgMax Cast Clip Concat Conv Div Expand Gather GatherElements LayerNormalization MatMul Mul
ReduceMax ReduceSum Relu Reshape RMSNormalization ScatterND Sigmoid Slice Softmax Split Squeeze Sub Tanh Transpose
Unsqueeze"""


def test_float16_graphs_hold_only_operators_that_cuda_has(tiny_parakeet, tiny_t5, tmp_path):
    for model, adapter in (tiny_parakeet, tiny_parakeet / ADAPTER), (tiny_t5, None):
        for path in export_bundle(str(model), "float16", adapter, tmp_path / model.name).glob("*.onnx"):
            graph = onnx.load(path).graph
            assert {node.op_type for node in graph.node} <= set(ON_CUDA.split())
            matrices = [weight.data_type for weight in graph.initializer if weight.name.endswith("matrix")]
            assert set(matrices) == {onnx.TensorProto.FLOAT16}


def test_the_default_models_interpret_in_float16_without_overflow(sample, tmp_path):
    interpreter = half_interpreter("parakeet", "t5-base", tmp_path)
    with HalfWatch() as watch:
        stream = interpreter.open("en", ["fr"], "quality")
        stream.feed(seconds(sample, 0, FIRST_SECONDS))
        stream.end()
        interpreter.advance(stream)
    events = stream.take_events()
    assert words(text_of(events)) == FIRST_SENTENCE
    assert "conférence" in text_of(events, "fr")
    assert watch.peak > 100


def test_the_watch_sees_an_overflow():
    large = torch.full((2, 2), 300.0).half()
    with HalfWatch(), pytest.raises(BoothError, match="overflowed"):
        large @ large
