"""A finished stream's text, by sentence."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from booth.languages import AUTO
from booth.protocol import Event, Language, Text, TimedWord
from booth.text.controls import without_controls
from booth.text.sentences import starts_word


@dataclass
class Segment:
    """A sentence or so in one language, with its times. Only the transcript's have words: only those were spoken."""

    segment: int
    start: float
    end: float
    text: str = ""
    words: list[TimedWord] = field(default_factory=list)


def add_commit(segments: list[Segment], event: Text) -> None:
    if not event.commit:
        return
    if not segments or segments[-1].segment != event.segment:
        segments.append(Segment(event.segment, event.start, event.end))
    segment = segments[-1]
    segment.text = (segment.text + event.commit).lstrip()
    segment.end = event.end
    for piece in event.words:
        if segment.words and not starts_word(piece.text, segment.words[-1].text):
            segment.words[-1].text += piece.text
        else:
            segment.words.append(TimedWord(text=piece.text.lstrip(), start=piece.start, end=piece.end))


def printable(segments: list[Segment]) -> list[Segment]:
    """Without control characters, which a room's log may hold, and without what is blank after that."""
    cleaned = map(_printable_segment, segments)
    return [segment for segment in cleaned if segment.text.strip()]


def _printable_segment(segment: Segment) -> Segment:
    text = without_controls(segment.text)
    if text == segment.text and all(word.text.isprintable() for word in segment.words):
        return segment
    words = [word.model_copy(update={"text": without_controls(word.text).strip()}) for word in segment.words]
    return replace(segment, text=text.strip(), words=[word for word in words if word.text])


def gather(events: Iterable[Event], segments: dict[str, list[Segment]]) -> dict[str, list[Segment]]:
    """Adds the commits in the languages that `segments` has, where `auto` becomes the detected one. If `events` fails,
    it keeps those that came before."""
    for event in events:
        if isinstance(event, Language) and AUTO in segments:
            segments[event.language] = segments.pop(AUTO)
        elif isinstance(event, Text) and event.language in segments:
            add_commit(segments[event.language], event)
    return segments
