import pytest

from booth.audio.files import read_audio
from tests.helpers import feed, finish, live, seconds, text_of, texts, words


@pytest.fixture(scope="module")
def french(data):
    return data / "fleurs-fr" / "fr_00.opus"


def test_french_is_drafted_at_once_and_committed_as_a_file_would_be(interpreter, french):
    events = live(interpreter, read_audio(french), source="fr")
    assert text_of(events, "fr") == " ".join(each.text for each in interpreter.translate_file(french, "fr")["fr"])
    first_commit = next(event for event in texts(events, "fr") if event.commit)
    assert any(len(words(event.draft)) > 4 for event in texts(events, "fr") if event.seq < first_commit.seq)
    assert texts(events, "fr")[-1].draft == ""


def test_a_stall_commits_what_was_said_and_loses_nothing(interpreter, french):
    samples, stream = read_audio(french), interpreter.open("fr")
    middle = len(samples) / 16_000 * 0.7
    events = feed(interpreter, stream, seconds(samples, 0, middle))
    stream.stall()
    interpreter.advance(stream)
    events += stream.take_events()
    assert len(words(text_of(events, "fr"))) > 2
    events += feed(interpreter, stream, seconds(samples, middle)) + finish(interpreter, stream)
    whole = words(text_of(live(interpreter, samples, source="fr"), "fr"))
    assert abs(len(words(text_of(events, "fr"))) - len(whole)) <= 1
