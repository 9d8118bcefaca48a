"""Each family learns a small task from scratch, and the runtime then gives what PyTorch does."""

import json
from dataclasses import replace
from functools import cache

import pytest
import torch
from safetensors.torch import load_model

from booth.audio.features import utterance_features
from booth.families.conformer.inputs import Window
from booth.families.transducer.model import WindowRequest
from booth.inference.bundle import bundle_folder
from booth.inference.catalog import DEFAULT_RECOGNIZER, DEFAULT_TRANSLATOR
from booth.interpreter import Interpreter
from booth.protocol import Text
from booth.translation.policies import AttentionPolicy
from booth.translation.translator import TranslationRequest
from booth_bench.datasets import playlist, read_dataset
from booth_bench.quality import WORD_FOR_WORD, count_errors, error_rate
from booth_bench.servers import booth_server
from booth_client import connect
from booth_export.bundles import export_bundle
from booth_training.manifests import read_manifest, read_utterances
from booth_training.models.checkpoints import Pretrained
from booth_training.models.stacked_frames import StackedFrames, StackedFramesSize
from booth_training.models.translators import load_fine_tuned, load_trained
from booth_training.sampling import continued
from booth_training.sentence_pairs import read_table
from tests.helpers import booth, commits_by_word, text_of
from tests.training.conftest import FRENCH
from tests.workloads import decoded

GERMAN = "null eins zwei drei vier fünf sechs sieben acht neun"


CONTEXT_CODE = "model.width=48 model.dropout=0 vocabulary=100 rounds=14 rate=1e-2"


@cache
def exported(run, precision="float32"):
    return export_bundle(str(run), precision, output=run.with_name(f"{run.name}-{precision}"))


def check_translator(run, model, source, target):
    """Gives the share of held-out sentences that it translates exactly."""
    pairs, _ = read_table(run / "test.tsv", source, target)
    interpreter = Interpreter(translator=exported(run), device="cpu")
    translator = interpreter.translator
    requests = [translator.request(TranslationRequest(text, source, target)) for text, _ in pairs]
    ours = decoded(translator, requests)
    with torch.no_grad():
        theirs = continued(model.start([each.source for each in requests]), [[]] * len(pairs), 40, greedy=True)
    assert ours == [tokens[: each.limit + 1][:-1] for tokens, each in zip(theirs, requests, strict=True)]

    again = [
        replace(request, forced=tokens[:1], draft=[*tokens[1:2], 5, 6])
        for request, tokens in zip(requests, theirs, strict=True)
    ]
    assert [each.request.forced + each.tokens for each in translator.decoder.decode(again)] == ours

    texts = interpreter.translate_text([text for text, _ in pairs], source, target)
    return sum(text == wanted for text, (_, wanted) in zip(texts, pairs, strict=True)) / len(pairs)


def network(run):
    return load_trained(Pretrained.fetch(str(run)))[0]


def test_the_transformer(li_tuo):
    assert check_translator(li_tuo, network(li_tuo), "zh", "en") >= 0.8


def test_the_gru_with_attention(xu):
    assert check_translator(xu, network(xu), "en", "fr") >= 0.8


@pytest.mark.parametrize("encoder", ["feed-forward", "rnn", "lstm"])
def test_the_context_code_translators(trained, encoder):
    run = trained(f"wu-qin-{encoder}-small", CONTEXT_CODE)
    assert check_translator(run, network(run), "en", "zh") >= 0.8


def test_fine_tuning_is_merged_at_export(trained, digits):
    """The task is one that T5 gets wrong: it is to write the digits' German names under the French prompt."""
    german = dict(zip(FRENCH.split(), GERMAN.split(), strict=True))
    pairs, _ = read_table(digits / "digits.tsv", "en", "fr")
    rows = [f"{english}\t{' '.join(map(german.get, french.split()))}" for english, french in pairs]
    (digits / "german.tsv").write_text("\n".join(["en\tfr", *rows]), encoding="utf-8")
    run = trained("fine-tune-small", "pairs.table=german.tsv rounds=2 batch_tokens=100 rate=4e-3 truncated_share=0.1")
    assert check_translator(run, load_fine_tuned(Pretrained.fetch(str(run)))[0], "en", "fr") >= 0.8


def test_a_trained_translator_commits_before_the_sentence_ends(xu):
    policy = AttentionPolicy(patience=1, words=1, share=0.3, held=0, opening=2)
    translator = Interpreter(translator=exported(xu, "int8")).translator
    commits = commits_by_word(translator, policy, "one three five six eight")
    assert "".join(commits).startswith("un trois")


@pytest.fixture(scope="module")
def recognizer(trained, data, tmp_path_factory):
    rows = [
        row.model_dump_json() for row in read_manifest(data / "fsdd" / "manifest.jsonl") if row.speaker == "jackson"
    ]
    (folder := tmp_path_factory.mktemp("speech")).joinpath("jackson.jsonl").write_text("\n".join(rows))
    settings = (
        "manifest=jackson.jsonl model.width=128 model.layers=2 batch_frames=250 rounds=10 warmup_rounds=1 rate=4e-3"
    )
    return trained("wu-qin-recognizer-small", settings + " mixed_precision=no", folder)


def test_the_recognizer(recognizer):
    runtime = Interpreter(recognizer=exported(recognizer), device="cpu").recognizer.model
    size = StackedFramesSize(**json.loads((recognizer / "config.json").read_text())["model"])
    load_model(model := StackedFrames(size, len(runtime.vocabulary.pieces)).eval(), recognizer / "model.safetensors")
    rows, heard = read_manifest(recognizer / "test.jsonl"), []
    for features in map(utterance_features, read_utterances(rows)):
        request = WindowRequest(Window.whole(features, slot=0), runtime.first_checkpoint, live=False)
        ((tokens, _),) = runtime.recognize([request])
        heard += [word.text for word in runtime.vocabulary.words(tokens)]
        assert [token.id for token in tokens] == model.encode_whole(features)[0].argmax(1).unique_consecutive().tolist()
    assert error_rate(count_errors([row.text for row in rows], "".join(heard), WORD_FOR_WORD)) <= 20


async def test_speech_is_interpreted_through_the_socket_by_models_from_scratch(recognizer, xu):
    (recording,) = read_dataset(recognizer / "test.jsonl", "en")
    spoken = {reference.text: reference for reference in recording.references}
    recording.references = [spoken[word] for word in ("one", "four", "seven", "nine")]

    async def audio():
        yield playlist(
            [recording], 0, sum(each.end - each.start + 0.35 for each in recording.references)
        ).samples.tobytes()

    with booth_server(
        "--recognizer", str(exported(recognizer, "int8")), "--translator", str(exported(xu, "int8"))
    ) as server:
        async with connect(server.url, source="en", targets=["fr"], encoding="pcm_f32le") as connection:
            events = [event async for event in connection.interpret(audio()) if isinstance(event, Text)]
    assert text_of(events) == "one four seven nine"
    assert text_of(events, "fr") == "un quatre sept neuf"


def test_trained_runs_are_set_beside_their_papers(
    recognizer, xu, li_tuo, trained, default_models, tmp_path, use_empty_home
):
    lstm = trained("wu-qin-lstm-small", CONTEXT_CODE)
    defaults = [bundle_folder(name) for name in (DEFAULT_RECOGNIZER, DEFAULT_TRANSLATOR)]
    use_empty_home()
    (tmp_path / "bundles").mkdir()
    for run in recognizer, xu, li_tuo, lstm:
        (tmp_path / run.name).symlink_to(run)
        bundle_folder(str(run)).symlink_to(exported(run))
    for bundle in defaults:
        (tmp_path / "bundles" / bundle.name).symlink_to(bundle)
    done = booth("bench", "papers", tmp_path, "--output", tmp_path / "results")
    assert done.returncode == 0, done.stderr
    tables = json.loads((tmp_path / "results" / "results.json").read_text())["tables"].values()
    transformer, gru, heard, encoders, lengths = (table["rows"][0] for table in tables)
    assert min(float(row["BLEU"].split()[0]) for row in (transformer, gru)) > 80
    assert float(heard["WER, %"].split()[0]) <= 20
    assert float(encoders["Error rate, %"].split()[0]) < float(encoders["Given shuffled sources"].split()[0]) / 2
    assert "100" in lengths
