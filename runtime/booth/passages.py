"""A finished stream's text, by sentence."""

from dataclasses import dataclass, field

from booth.protocol import Text, TimedWord


@dataclass
class Passage:
    """One segment in one language. Only the transcript's have words, since only those were spoken."""

    segment: int
    start: float
    end: float
    text: str = ""
    words: list[TimedWord] = field(default_factory=list)


def add_commit(passages: list[Passage], event: Text) -> None:
    if not event.commit:
        return
    if not passages or passages[-1].segment != event.segment:
        passages.append(Passage(event.segment, event.start, event.end))
    passage = passages[-1]
    passage.text, passage.end = (passage.text + event.commit).lstrip(), event.end
    for piece in event.words:
        if passage.words and not piece.text.startswith(" "):
            passage.words[-1].text += piece.text
        else:
            passage.words.append(TimedWord(text=piece.text.lstrip(), start=piece.start, end=piece.end))
