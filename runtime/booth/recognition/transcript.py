"""Committed words, gathered into sentence segments."""

from dataclasses import dataclass, field

from booth.audio.features import FRAME_SECONDS
from booth.audio.gate import Boundary
from booth.protocol import Text, TimedWord
from booth.recognition.words import Heard, Word
from booth.sentences import ends_segment, has_full_stop


@dataclass
class Segment:
    """A sentence of the source, as far as it is known. Every target's translation reads the same one."""

    index: int
    start: float
    end: float
    words: list[str] = field(default_factory=list)
    draft: str = ""
    stalled: bool = False
    closed: bool = False


def _seconds(frames: int) -> float:
    return round(frames * FRAME_SECONDS, 2)


class Transcript:
    def __init__(self, language: str) -> None:
        self.language = language
        self.word_count = 0
        self.open: Segment | None = None
        self._segments = 0
        self._end = 0.0
        self._draft = ""
        self._paused = False  # since the last word
        self._unsent: list[TimedWord] = []

    @property
    def open_since(self) -> float | None:
        return self.open.start if self.open else None

    def add(self, heard: Heard) -> tuple[list[Text], list[Segment]]:
        """The events for this update, and the segments that it opened."""
        events, opened = [], []
        for word in heard.words:
            segment = self.open
            if word.text.startswith(" "):
                if segment and ends_segment(segment.words[-1], word.text, len(segment.words), self._paused):
                    events.append(self._event(draft="", final=True))
                if not self.open:
                    start = max(_seconds(word.start), self._end)
                    self.open = Segment(self._segments, start, start)
                    opened.append(self.open)
                self.open.words.append("")
                self._paused = False
            if self.open:  # a closed sentence takes no more punctuation
                self._append(self.open, word)
        self._paused |= heard.boundary is Boundary.PAUSE
        paused_at_stop = heard.boundary is Boundary.PAUSE and self.open and has_full_stop(self.open.words[-1])
        if self.open and (heard.boundary is Boundary.CLOSE or paused_at_stop):
            events.append(self._event(draft="", final=True))
        draft = heard.draft if self.open else heard.draft[(heard.draft + " ").index(" ") :]
        if self.open:
            self.open.draft, self.open.stalled = draft, heard.boundary is Boundary.STALL
        if not self.word_count:
            draft = draft.lstrip()
        if self._unsent or draft != self._draft:
            events.append(self._event(draft, final=False))
        return events, opened

    def _append(self, segment: Segment, word: Word) -> None:
        segment.words[-1] += word.text.lstrip()
        start = max(_seconds(word.start), self._end)
        segment.end = self._end = max(_seconds(word.end), start)
        self._unsent.append(
            TimedWord(text=word.text if self.word_count else word.text.lstrip(), start=start, end=self._end)
        )
        self.word_count += word.text.startswith(" ")

    def _event(self, draft: str, final: bool) -> Text:
        words, self._unsent, self._draft = self._unsent, [], draft
        event = Text(
            language=self.language,
            segment=self._segments,
            commit="".join(word.text for word in words),
            draft=draft,
            final=final,
            start=words[0].start if words else self._end,
            end=self._end,
            words=words,
        )
        if final and self.open:
            self.open.closed, self.open.draft, self.open = True, "", None
            self._segments += 1
        return event
