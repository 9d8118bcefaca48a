import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from booth_bench.capacity import search
from booth_bench.datasets import Reference
from booth_bench.quality import count_errors, error_rate
from booth_bench.scoring import score
from booth_bench.word_logs import RecordingLog, RunLog, Update, track


def run_of(references, **updates):
    tracks = {language: track([Update(*update) for update in own]) for language, own in updates.items()}
    log = RecordingLog(name="talk", seconds=20, references=references, tracks=tracks)
    targets = [language for language in updates if language != "en"]
    fields = {"name": "set", "system": "any", "streams": 1, "paced": True, "wall_seconds": 20}
    return RunLog(source="en", targets=targets, recordings=[log], **fields)


def test_a_word_is_timed_by_its_letters_and_a_changed_draft_is_flicker():
    updates = [
        (1, 1, "", "the cap"),
        (2, 2, "The", " cat"),
        (3, 3, " cat", ", un"),
        (4, 4, ", under", ""),
        (5, 5, "stood.", ""),
    ]
    logged = track([Update(*update) for update in updates])
    assert [(word.text, word.drafted, word.committed) for word in logged.words] == [
        ("The", 1, 2),
        (" cat,", 2, 3),
        (" understood.", 5, 5),
    ]
    assert logged.erased == 3


@given(st.lists(st.text("ab 中,", max_size=6)))
def test_a_track_holds_the_committed_text(commits):
    commits = [commit.rstrip() for commit in commits]
    assert track([Update(0, 0, commit, "") for commit in commits]).text == "".join(commits).strip()


def test_a_peer_may_take_words_back():
    assert track([Update(1, 1, "one too", ""), Update(2, 2, " two three", "", retracted=1)]).text == "one two three"


def test_errors_are_normalized_and_charged_to_their_utterance():
    errors = count_errors(
        ["MISTER SMITH HAS TWO DOGS", "THEY BARK ALL DAY"], "Mr. Smith has 2 dogs. They park day", "en"
    )
    assert errors == [(0, 5), (2, 4)]
    assert error_rate(count_errors(["今天天气好。"], "今天天汽好", "zh")) == 20
    assert error_rate(count_errors(["some words"], "", "en")) == 100


def test_dropped_words_have_no_lag_and_are_counted():
    reference = Reference(id="a", start=0, end=6, text="RED GREEN BLUE PINK GREY", word_ends=[1, 2, 3, 4, 5])
    scores = score(
        run_of([reference], en=[(1.5, 1.4, "Red", " green"), (3, 2.9, " green", ""), (6.5, 6, " grey.", "")])
    )
    transcript = scores.transcript
    assert (transcript.commit_lag.mean.value, transcript.commit_lag.p50) == (1, 1)
    assert transcript.draft_lag.p50 == 0.5
    assert (transcript.unmatched_words, transcript.longest_dropped_run, transcript.error_rate.value) == (2, 2, 40)


def test_bleu_is_sacrebleus_and_long_yaal_is_the_delay_behind_an_even_pace():
    french = ["le chat dort sur le lit", "il pleut depuis trois longs jours"]
    written = ["le chat dort sur le tapis", "il pleut depuis trois longs jours"]
    references = [
        Reference(id=str(i), start=6 * i, end=6 * i + 6, text="x", translations={"fr": french[i]}) for i in (0, 1)
    ]
    updates = [(index + 2, index + 1.5, " " + word, "") for index, word in enumerate(" ".join(written).split())]
    scores = score(run_of(references, en=[], fr=updates)).translations["fr"]
    assert scores.bleu.estimate.value == pytest.approx(sacrebleu.corpus_bleu(written, [french]).score)
    assert scores.bleu.estimate.low <= scores.bleu.estimate.value <= scores.bleu.estimate.high
    assert "tok:13a" in scores.bleu.signature
    assert scores.long_yaal.value == pytest.approx(2)


@given(st.integers(0, 80), st.integers(1, 20), st.integers(0, 5))
def test_the_search_reports_only_a_load_that_was_confirmed(limit, first, worse):
    confirmed = max(limit - worse, 0)
    found = search(lambda streams: streams <= limit, lambda streams: streams <= confirmed, first, most=64)
    assert 0.8 * min(confirmed, 64) <= found <= min(confirmed, 64)
