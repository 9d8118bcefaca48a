import io
import json

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from booth.protocol import TimedWord
from booth.text.formats import WRITERS
from booth.text.segments import Segment
from booth.text.subtitles import LINE_CHARACTERS, cues

SENTENCES = st.lists(st.text("abc", min_size=1, max_size=14), min_size=1, max_size=60).map(" ".join)


@given(st.lists(st.tuples(SENTENCES, st.floats(0.1, 30)), max_size=5))
def test_cues_hold_every_word_in_order_on_two_short_lines(sentences):
    segments, time = [], 0
    for index, (text, length) in enumerate(sentences):
        segments.append(Segment(index, time, time := time + length, text))
    made = cues(segments)
    assert " ".join(cue.text for cue in made).split() == " ".join(text for text, _ in sentences).split()
    times = [round(time, 6) for cue in made for time in (cue.start, cue.end)]
    assert times == sorted(times)
    for cue in made:
        assert len(lines := cue.text.split("\n")) <= 2
        assert max(map(len, lines)) <= LINE_CHARACTERS


@pytest.mark.parametrize(("name", "shown"), [("vtt", "<i>a</i> --> b & c"), ("srt", "‹i›a‹/i› --› b & c")])
def test_ffmpeg_shows_markup_as_text(name, shown):
    segments = [Segment(0, 3599.5, 3601.25, "<i>a</i> --> b & c"), Segment(1, 3602, 3604, "Ça va.")]
    with av.open(io.BytesIO(WRITERS[name](segments, "fr").encode())) as file:
        packets = [packet for packet in file.demux() if packet.size]
        assert [float(packet.pts * packet.time_base) for packet in packets] == [3599.5, 3602]
        assert [packet.decode()[0].dialogue.decode() for packet in packets] == [shown, "Ça va."]


def test_json_has_the_text_and_its_segments():
    document = json.loads(WRITERS["json"]([Segment(0, 1, 2, "Oui."), Segment(1, 2, 3, "Non.")], "fr"))
    assert document["text"] == "Oui. Non."
    assert document["segments"][1] == {"segment": 1, "start": 2, "end": 3, "text": "Non.", "words": []}


@pytest.mark.parametrize("kind", WRITERS)
def test_controls_that_a_room_stored_are_not_written(kind):
    def segment(index, *words):
        timed = [TimedWord(text=word, start=index, end=index + 1) for word in words]
        return Segment(index, index, index + 1, " ".join(words), timed)

    stored = [segment(0, "\x1bHe\x00llo", "you\u202e.\n\n"), segment(2, "\x9b"), Segment(4, 4, 5, "می\u200cروم\r")]
    clean = [segment(0, "Hello", "you."), Segment(4, 4, 5, "می\u200cروم")]
    assert WRITERS[kind](stored, "en") == WRITERS[kind](clean, "en")
    assert "می\u200cروم" in WRITERS[kind](stored, "en")
