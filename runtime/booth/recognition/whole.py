"""One stream's recognition in whole stretches of speech, cut at pauses."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from booth.audio.vad import FILE_SILENCE_FRAMES, HANGOVER_FRAMES, Boundary, Frame, quietest
from booth.jobs import Plan, at_once, together
from booth.recognition.recognizer import Reader, Transcriber
from booth.recognition.words import Heard, SegmentClock, Word
from booth.text.sentences import has_full_stop

MIN_FRAMES = 60  # a pause cuts no shorter stretch: the model needs context
LONG_PAUSE_FRAMES = 10  # that the gate has left out
LOOK_AHEAD_FRAMES = 28  # past a long pause, which tell whether the sentence goes on
CUT_SEARCH_FRAMES = 150
BATCH_STRETCHES = 32


class _Stretch(NamedTuple):
    frames: list[Frame]
    ahead: list[Frame]  # heard with it, and again as the start of the next one
    boundary: Boundary | None


class WholeTranscriber(Transcriber):
    """A transcriber for recordings, where nobody waits for words as they are spoken."""

    window = "whole"

    def __init__(self, reader: Reader, most_frames: int | None = None) -> None:
        self._reader = reader
        self._most_frames = most_frames or reader.most_frames
        self._pause: int | None = None  # the place in the open frames where the next cut will be
        self._following: Word | None = None  # the next stretch's first word, where a sentence runs on into it
        self._open: list[Frame] = []
        self._stretches: deque[_Stretch] = deque()
        self._clock = SegmentClock(FILE_SILENCE_FRAMES)

    @property
    def backlog(self) -> int:
        return sum(len(stretch.frames) for stretch in self._stretches)

    @property
    def undecided_from(self) -> int | None:
        stretches = [*(stretch.frames for stretch in self._stretches), self._open]
        return next((frames[0].number for frames in stretches if frames), None)

    def add(self, items: Sequence[Frame | Boundary]) -> None:
        for item in items:
            if isinstance(item, Frame):
                self._open.append(item)
            elif item is Boundary.STALL:  # up to the last breath, since the newest word may be cut
                unvoiced = (index + 1 for index, frame in enumerate(self._open) if not frame.voiced)
                self._cut(max(unvoiced, default=0), item)
            elif item is Boundary.CLOSE:
                self._cut(len(self._open), item)
            elif self._pause is None and len(self._open) >= MIN_FRAMES:
                self._pause = len(self._open)

            self._cut_if_due()

    def is_due(self) -> bool:
        return bool(self._stretches)

    def step(self) -> Plan[list[Heard]]:
        found = yield from together(map(self._read, islice(self._stretches, BATCH_STRETCHES)))
        return [self._hand_on(self._stretches.popleft(), words) for words in found]

    def _cut_if_due(self) -> None:
        is_full = len(self._open) == self._most_frames
        if self._pause is None:
            if is_full:
                self._cut(self._quietest(), None)
            return
        if not (ahead := self._open[self._pause :]):
            return
        # At the many short pauses, looking ahead runs more sentences together than it keeps whole.
        is_long = ahead[0].number - self._open[self._pause - 1].number > LONG_PAUSE_FRAMES
        if not (is_long and self._reader.has_exact_times):
            self._cut(self._pause, Boundary.PAUSE)
        elif is_full or len(ahead) >= LOOK_AHEAD_FRAMES:
            self._cut(self._pause, Boundary.PAUSE, ahead)

    def _cut(self, count: int, boundary: Boundary | None, ahead: Sequence[Frame] = ()) -> None:
        self._stretches.append(_Stretch(self._open[:count], list(ahead), boundary))
        self._open = self._open[count:]
        self._pause = None

    def _read(self, stretch: _Stretch) -> Plan[list[Word]]:
        return self._reader.read(stretch.frames + stretch.ahead) if stretch.frames else at_once([])

    def _hand_on(self, stretch: _Stretch, found: list[Word]) -> Heard:
        frames, ahead, boundary = stretch
        if not frames:
            return Heard([], boundary=boundary)
        cut = len(frames) - HANGOVER_FRAMES // 2  # the next word may be timed early
        words = [word for word in found if word.start < cut] if ahead else found
        if words and self._following and words[0].key == self._following.key:  # an utterance starts with a capital
            words[0] = replace(words[0], text=self._following.stem + words[0].text.removeprefix(words[0].stem))

        following = found[len(words) : len(words) + 1]
        runs_on = words and following and not has_full_stop(words[-1].text) and following[0].text.islower()
        self._following = following[0] if runs_on else None
        heard = Heard([word.in_source(frames) for word in words], boundary=None if runs_on else boundary)
        return self._clock.closed_if_late(heard, frames[-1])

    def _quietest(self) -> int:
        first = len(self._open) - min(CUT_SEARCH_FRAMES, len(self._open) // 2)
        return first + quietest(self._open[first:])
