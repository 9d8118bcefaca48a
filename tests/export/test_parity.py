"""The float32 graphs of the real checkpoints against `transformers`."""

import shutil

import numpy as np
import pytest
import torch
from transformers import AutoProcessor, AutoTokenizer, ParakeetForTDT, T5ForConditionalGeneration

from booth.families.conformer.inputs import Window
from booth.families.transducer.model import TransducerModel, WindowRequest
from booth.inference.bundle import Bundle
from booth.inference.catalog import DEFAULT_RECOGNIZER
from booth.inference.placement import PlacedBundle
from booth.translation.translator import TranslationRequest
from booth_export.bundles import export_bundle
from tests.workloads import decoded

LINES = [
    "Yes.",
    "The committee said that the new rules would come into force at the beginning of next year.",
    "My sister works in Austria, where she repairs old clocks.",
    "If the weather holds, " + "and the boats come back, and the nets are full, " * 3 + "we shall have a feast.",
]


@pytest.fixture
def float32(tmp_path):
    yield lambda model: PlacedBundle(Bundle.open(export_bundle(model, "float32", output=tmp_path / "bundle")))
    shutil.rmtree(tmp_path / "bundle", ignore_errors=True)


@torch.no_grad()
def test_parakeet_gives_the_same_encoding_and_tokens(float32, sample):
    recognizer = TransducerModel(float32(DEFAULT_RECOGNIZER), slots=1)
    inputs = AutoProcessor.from_pretrained(DEFAULT_RECOGNIZER)(sample, sampling_rate=16_000)
    theirs = ParakeetForTDT.from_pretrained(DEFAULT_RECOGNIZER)
    features = inputs["input_features"][0, : inputs["attention_mask"].sum()].numpy()
    job = WindowRequest(Window.whole(features, slot=0), recognizer.first_checkpoint, live=False, adapted=False)

    encoded = recognizer.encode_whole([job])
    expected = theirs.get_audio_features(**inputs).pooler_output[0, : job.window.frames]
    np.testing.assert_allclose(encoded.table, expected, atol=2e-3)

    (ours,) = recognizer.recognize([job])
    tokens = theirs.generate(**inputs, return_dict_in_generate=True).sequences[0].tolist()
    assert [token.id for token in ours.tokens] == [token for token in tokens if token != theirs.config.blank_token_id]
    assert len(ours.tokens) > 30


def test_t5_gives_the_same_tokens_in_a_batch_as_transformers_does_alone(exact_translator):
    name = "google-t5/t5-small"
    translator = exact_translator
    tokenizer, theirs = AutoTokenizer.from_pretrained(name), T5ForConditionalGeneration.from_pretrained(name)
    cases = [(line, code, language) for line in LINES for code, language in [("fr", "French"), ("de", "German")]]
    requests = [translator.request(TranslationRequest(line, "en", code)) for line, code, _ in cases]
    for (line, _, language), request, tokens in zip(cases, requests, decoded(translator, requests), strict=True):
        inputs = tokenizer(f"translate English to {language}: {line}", return_tensors="pt")
        assert request.source == inputs["input_ids"][0].tolist()
        assert tokens == theirs.generate(**inputs, num_beams=1, max_new_tokens=200)[0, 1:-1].tolist()
