"""Words with their times, and what a recognizer hands on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from booth.audio.vad import Boundary, Frame
from booth.text.numerals import is_number_word
from booth.text.sentences import PUNCTUATION, has_full_stop


@dataclass(frozen=True)
class Word:
    """A recognized word. `text` has the space before it, if any. `start` and `end` count frames."""

    text: str
    start: int
    end: int
    probability: float = 1.0
    tokens: tuple[int, ...] = ()  # for a model that is given its committed words back

    @property
    def stem(self) -> str:
        """The text without its closing punctuation."""
        return self.text.rstrip(PUNCTUATION)

    @property
    def key(self) -> str:
        return self.stem.casefold()

    @property
    def is_number(self) -> bool:
        """Whether it spells out an English number, or a part of one."""
        return all(map(is_number_word, self.key.strip().split("-")))

    def moved(self, frames: int) -> Word:
        return replace(self, start=self.start + frames, end=self.end + frames)

    def in_source(self, frames: Sequence[Frame]) -> Word:
        """From places among `frames` to the source audio's, which counts silence too."""
        return replace(self, start=frames[self.start].number, end=frames[min(self.end, len(frames)) - 1].number + 1)


def reliable_start(draft: list[Word], least_probability: float = 0) -> str:
    """Its text before the first unlikely word or number, and without a last word that may be half heard."""
    whole = draft if draft and has_full_stop(draft[-1].text) else draft[:-1]
    likely = takewhile(lambda word: word.probability >= least_probability and not word.is_number, whole)
    return "".join(word.text for word in likely)


@dataclass(frozen=True)
class Heard:
    """What one step of a transcriber gives."""

    words: list[Word]  # newly committed, in the source audio's frames
    draft: str = ""
    boundary: Boundary | None = None
    look_ahead: str = ""  # the start of the draft, which a translator may rely on


class SegmentClock:
    """Tells when words have stopped coming. Voice detection can't, since applause and music pass it."""

    def __init__(self, silence_frames: int) -> None:
        self._silence_frames = silence_frames
        self._last_end: int | None = None  # while a segment may be open

    def note(self, heard: Heard) -> None:
        if heard.boundary is Boundary.CLOSE:
            self._last_end = None
        elif heard.words:
            self._last_end = heard.words[-1].end

    def has_run_out(self, newest: Frame) -> bool:
        return self._last_end is not None and newest.number - self._last_end >= self._silence_frames

    def closed_if_late(self, heard: Heard, newest: Frame) -> Heard:
        """Notes what was heard up to the `newest` frame, and closes its segment if the time has run out."""
        self.note(heard)
        if heard.draft or not self.has_run_out(newest):
            return heard
        self._last_end = None
        return replace(heard, boundary=Boundary.CLOSE)
