"""A tiny Canary with random weights, against `transformers`."""

from collections import Counter

import numpy as np
import onnx
import pytest
import torch
from transformers import CanaryForConditionalGeneration

from booth.audio.features import FRAME_SAMPLES, utterance_features
from booth.audio.vad import Frame, joined
from booth.decoding.requests import Request
from booth.errors import UnsupportedLanguage
from booth.families.canary import model as canary
from booth.families.canary.model import Canary, Clip
from booth.inference.bundle import Bundle
from booth.inference.devices import Device
from booth.inference.graph import Graph
from booth.inference.placement import PlacedBundle
from booth.inference.selftest import self_test
from booth.interpreter import Interpreter
from booth.protocol import Text
from booth_bench.random_models import save_tiny_canary
from booth_export.bundles import export_bundle
from tests.export.test_float16 import ON_CUDA
from tests.scripted import spoken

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


@pytest.fixture(scope="module")
def interpreter(toys, bundle):
    """The toy recognizer hears English and French, and the toy translator writes German, French and Italian."""
    recognizer, (text_translator, *_) = toys
    return Interpreter(recognizer, [text_translator, bundle.folder], device="cpu")


def test_it_serves_speech_to_and_from_english_and_nothing_else(interpreter):
    def way(source, target, spoken=True):
        return [hop.model.manifest.family for hop in interpreter.routes.route(source, target, spoken)]

    assert len(interpreter.routes.targets("en")) == 24
    assert way("en", "es") == way("fr", "en") == ["canary"]
    assert way("en", "de") == ["toy-TRANSLATOR"]
    assert way("fr", "de") == ["canary", "toy-TRANSLATOR"]
    assert way("fr", "es") == way("en", "es", spoken=False) == way("fr", "en", spoken=False) == []
    assert interpreter.routes.targets("auto") == ["de", "en", "fr", "it"]
    with pytest.raises(UnsupportedLanguage):
        interpreter.translate_text(["Hello."], "en", "es")


@pytest.mark.parametrize("latency", [None, "balanced"])
def test_a_stream_encodes_its_speech_no_more_often_for_three_targets_than_for_one(interpreter, latency, monkeypatch):
    speech = spoken("Foxes often chase small tired small hares. Geese greet toads.")
    encoded = []
    monkeypatch.setattr(
        canary, "utterance_features", lambda samples: encoded.append(len(samples)) or utterance_features(samples)
    )

    def interpret(targets):
        encoded.clear()
        stream = interpreter.open("en", targets, latency)
        for piece in speech.reshape(-1, FRAME_SAMPLES):
            stream.feed(piece)
            interpreter.advance(stream)
        stream.end()
        interpreter.advance(stream)
        finals = Counter(event.language for event in stream.take_events() if isinstance(event, Text) and event.final)
        assert finals == dict.fromkeys(["en", *targets], 2)
        return list(encoded)

    alone = interpret(["es"])
    assert len(alone) > 2 if latency else len(alone) == 2
    assert interpret(["es", "ru", "pl"]) == alone
