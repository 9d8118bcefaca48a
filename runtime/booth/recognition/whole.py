"""One stream's recognition in whole stretches of speech, cut at pauses."""

from collections import deque
from itertools import islice
from typing import Any

from booth.audio.gate import Boundary, Frame, quietest
from booth.recognition.transducer_reader import TransducerReader
from booth.recognition.whisper_reader import WhisperReader
from booth.recognition.words import Heard

MIN_FRAMES = 60  # a pause cuts no shorter stretch: the model needs context
CUT_SEARCH_FRAMES = 150
BATCH_STRETCHES = 32


class WholeListener:
    def __init__(self, reader: TransducerReader | WhisperReader, most_frames: int | None = None) -> None:
        self.recognizer, self._reader, self._most_frames = reader.recognizer, reader, most_frames or reader.most_frames
        self._open: list[Frame] = []
        self._stretches: deque[tuple[list[Frame], Boundary | None]] = deque()

    @property
    def backlog(self) -> int:
        return sum(len(frames) for frames, _ in self._stretches)

    @property
    def undecided_from(self) -> int | None:
        stretches = [*(frames for frames, _ in self._stretches), self._open]
        return next((frames[0].number for frames in stretches if frames), None)

    def add(self, items: list[Frame | Boundary]) -> None:
        for item in items:
            if isinstance(item, Frame):
                self._open.append(item)
                if len(self._open) == self._most_frames:
                    self._cut(self._quietest(), None)
            elif item is Boundary.STALL:  # up to the last breath, since the newest word may be cut
                unvoiced = (index + 1 for index, frame in enumerate(self._open) if not frame.voiced)
                self._cut(max(unvoiced, default=0), item)
            elif item is Boundary.CLOSE or (item is Boundary.PAUSE and len(self._open) >= MIN_FRAMES):
                self._cut(len(self._open), item)

    def due(self) -> bool:
        return bool(self._stretches)

    def jobs(self) -> list[Any]:
        return [self._reader.job(frames) for frames, _ in islice(self._stretches, BATCH_STRETCHES) if frames]

    def finish(self, jobs: list[Any]) -> list[Heard]:
        finished, heard = iter(jobs), []
        for _ in range(min(len(self._stretches), BATCH_STRETCHES)):
            frames, boundary = self._stretches.popleft()
            words = self._reader.words(next(finished), frames) if frames else []
            heard.append(Heard([word.in_source(frames) for word in words], boundary=boundary))
        return heard

    def close(self) -> None:
        self._stretches.clear()

    def _cut(self, count: int, boundary: Boundary | None) -> None:
        self._stretches.append((self._open[:count], boundary))
        self._open = self._open[count:]

    def _quietest(self) -> int:
        first = len(self._open) - min(CUT_SEARCH_FRAMES, len(self._open) // 2)
        return first + quietest(self._open[first:])
