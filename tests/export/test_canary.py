"""A tiny Canary with random weights, against `transformers`."""

import numpy as np
import onnx
import pytest
import torch
from transformers import CanaryForConditionalGeneration

from booth.audio.features import FRAME_SAMPLES, utterance_features
from booth.audio.vad import Frame, joined
from booth.decoding.requests import Request
from booth.families.canary.model import Canary, Clip
from booth.inference.bundle import Bundle
from booth.inference.devices import Device
from booth.inference.graph import Graph
from booth.inference.placement import PlacedBundle
from booth.inference.selftest import self_test
from booth_bench.random_models import save_tiny_canary
from booth_export.bundles import export_bundle
from tests.export.test_float16 import ON_CUDA

# Which speech, into which language, and how many tokens. The sequences end at different steps, and so change places.
CASES = [(0, "es", 4), (1, "es", 12), (0, "ru", 7), (2, "de", 9), (1, "it", 3), (1, "pl", 20)]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return save_tiny_canary(tmp_path_factory.mktemp("tiny") / "canary")


@pytest.fixture(scope="module")
def bundle(checkpoint, export_once):
    return Bundle.open(export_once("canary", checkpoint))


@pytest.fixture(scope="module")
def model(bundle):
    return Canary(PlacedBundle(bundle))


@pytest.fixture(scope="module")
def clips(model, sample):
    frames = [Frame(number, part, True) for number, part in enumerate(sample[: 90 * FRAME_SAMPLES].reshape(90, -1))]
    speeches = frames[:50], frames[50:85], frames[85:]
    return [
        Clip(list(speeches[speech]), Request([], limit, opening=model.vocabulary.prompt("en", target)))
        for speech, target, limit in CASES
    ]


@pytest.fixture(scope="module")
def theirs(checkpoint, clips):
    """Each clip's tokens, their probabilities, and the mean attention of the aligning heads."""
    reference = CanaryForConditionalGeneration.from_pretrained(checkpoint, attn_implementation="eager")

    @torch.no_grad()
    def decode(clip):
        features = torch.tensor(utterance_features(joined(clip.frames)))[None]
        prompt = torch.tensor([clip.request.opening])
        tokens = prompt
        for _ in range(clip.request.limit):
            output = reference(features, decoder_input_ids=tokens, output_attentions=True)
            tokens = torch.cat([tokens, output.logits[:, -1:].argmax(2)], dim=1)
        first = prompt.shape[1] - 1
        attention = (output.cross_attentions[0][0, 1] + output.cross_attentions[1][0, 0]) / 2
        return tokens[0, first + 1 :].tolist(), output.logits[0, first:].softmax(1).amax(1), attention[first:]

    return list(map(decode, clips))


@pytest.mark.parametrize("device", [Device(), Device(bucketed=True)])
def test_a_batch_gives_what_transformers_does_for_each_clip_alone(bundle, clips, theirs, device):
    results = Canary(PlacedBundle(bundle, device)).decode(clips)
    for clip, decoded, (tokens, probabilities, attention) in zip(clips, results, theirs, strict=True):
        assert decoded.tokens == tokens
        np.testing.assert_allclose([each.probability for each in decoded.evidence], probabilities, atol=1e-4)
        ours = np.stack([each.attention for each in decoded.evidence])
        np.testing.assert_allclose(ours[:, : len(clip.frames)], attention, atol=1e-4)
    assert not np.allclose(theirs[0][1], theirs[1][1][:4], atol=1e-3), "the speech must matter"


def test_forced_starts_and_drafts_change_nothing(model, clips, theirs):
    asked = []
    for forced, (clip, (tokens, *_)) in enumerate(zip(clips, theirs, strict=True)):
        draft = [*tokens[forced // 2 : -2], 60, 61][: forced * 3]
        asked.append(Clip(clip.frames, Request([], len(tokens), tokens[: forced // 2], draft, clip.request.opening)))
    results = model.decode(asked)
    assert [decoded.request.forced + decoded.tokens for decoded in results] == [tokens for tokens, *_ in theirs]


def test_targets_share_one_pass_and_one_memory_of_their_speech(model, clips, monkeypatch):
    bound = []
    bind = Graph.bind
    monkeypatch.setattr(
        Graph, "bind", lambda graph, state: bound.append((graph.path.stem, state)) or bind(graph, state)
    )
    model.decode(clips)
    (first, encoded), *steps = bound
    assert (first, len(encoded["memory_0"])) == ("encoder", 3)
    assert {name for name, _ in steps} == {"decoder"}
    assert len(steps[0][1]["cache_0"]) == len(CASES)
    assert all(np.shares_memory(state["memory_0"], encoded["memory_0"]) for _, state in steps)


@pytest.mark.parametrize("precision", ["int8", "float16"])
def test_narrow_bundles_pass_their_self_test(checkpoint, precision, tmp_path):
    folder = export_bundle(str(checkpoint), precision, output=tmp_path / "bundle")
    for name in "encoder", "decoder":
        assert self_test(Graph(folder / f"{name}.onnx")).passes(precision)
        if precision == "float16":
            assert {node.op_type for node in onnx.load(folder / f"{name}.onnx").graph.node} <= set(ON_CUDA.split())
