import numpy as np
import pytest

from booth.audio.files import read_audio
from booth.errors import Overloaded
from booth.interpreter import Interpreter
from booth.protocol import Text
from tests.helpers import seconds, text_of


@pytest.fixture(scope="module")
def fixed():
    return Interpreter(max_streams=4, fixed_step=True, device="cpu")


def together(interpreter, cases):
    streams = [interpreter.open(source, targets, latency) for _, source, targets, latency in cases]
    for stream, (samples, *_) in zip(streams, cases, strict=True):
        stream.feed(samples)
        stream.end()
    interpreter.advance(*streams)
    return [[event for event in stream.take_events() if isinstance(event, Text)] for stream in streams]


def test_every_event_is_the_same_whatever_shares_the_batch(fixed, sample):
    noise = np.random.default_rng(0).normal(0, 0.02, 64_000).astype(np.float32)
    cases = [
        (seconds(sample, 0, 6), "en", ["fr", "de"], "balanced"),
        (seconds(sample, 6) * 0.01, "en", ["de"], "quality"),
        (seconds(sample, 2, 6) * 3 + noise, "en", ["fr"], "low"),
    ]
    alone = [together(fixed, [case])[0] for case in cases]
    assert all(len(text_of(events).split()) > 5 for events in alone)
    assert together(fixed, cases) == alone


def test_two_languages_at_once(fixed, sample, data):
    cases = [(sample, "en", ["fr"], "quality"), (read_audio(data / "fleurs-fr" / "fr_00.opus"), "fr", [], "quality")]
    english, french = together(fixed, cases)
    assert [english, french] == [together(fixed, [case])[0] for case in cases]
    assert "terrain" in text_of(french, "fr")


def test_slots_run_out_and_come_back(fixed):
    streams = [fixed.open("en") for _ in range(4)]
    with pytest.raises(Overloaded):
        fixed.open("en")
    streams.pop().close()
    for stream in [*streams, fixed.open("en")]:
        stream.close()
