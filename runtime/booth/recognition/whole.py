"""One stream's recognition in whole stretches of speech, cut at pauses."""

from collections import deque
from dataclasses import replace

import numpy as np

from booth.audio.gate import Boundary, Frame
from booth.recognition.credibility import SHORT_FRAMES, credible, lone_words
from booth.recognition.recognizer import Job, Recognizer
from booth.recognition.windows import MAX_FRAMES
from booth.recognition.words import Heard, Word

MIN_FRAMES = 60  # a pause cuts no shorter stretch: the model needs context
CUT_SEARCH_FRAMES = 150
QUIET_FRAMES = 2
GAP_FRAMES = 16  # voiced frames without a word
BATCH_STRETCHES = 32


class WholeListener:
    def __init__(self, recognizer: Recognizer, most_frames: int = MAX_FRAMES) -> None:
        self._recognizer, self._most_frames = recognizer, most_frames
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

    def jobs(self) -> list[Job]:
        stretches = [frames for frames, _ in list(self._stretches)[:BATCH_STRETCHES] if frames]
        return [self._recognizer.whole_job(frames, adapted=False) for frames in stretches]

    def finish(self, jobs: list[Job]) -> list[Heard]:
        finished, heard = iter(jobs), []
        for _ in range(min(len(self._stretches), BATCH_STRETCHES)):
            frames, boundary = self._stretches.popleft()
            words = self._words(next(finished), frames) if frames else []
            timed = [
                replace(word, start=frames[word.start].number, end=frames[min(word.end, len(frames)) - 1].number + 1)
                for word in words
            ]
            heard.append(Heard(timed, boundary=boundary))
        return heard

    def close(self) -> None:
        self._stretches.clear()

    def _words(self, job: Job, frames: list[Frame]) -> list[Word]:
        words = credible(self._recognizer.vocabulary.words(job.tokens))
        if not words and len(frames) <= SHORT_FRAMES:
            return lone_words(self._recognizer, frames)
        return credible(self._with_gaps_filled(words, frames))

    def _with_gaps_filled(self, words: list[Word], frames: list[Frame]) -> list[Word]:
        """The pretrained model skips whole phrases at times, mostly in noise. The adapted one fills those gaps."""
        spans = zip([0, *(word.end for word in words)], [*(word.start for word in words), len(frames)], strict=True)
        gaps = [(start, end) for start, end in spans if sum(frame.voiced for frame in frames[start:end]) >= GAP_FRAMES]
        if not gaps:
            return words
        second = self._recognizer.words(self._recognizer.whole_job(frames, adapted=True))
        found = [word for word in second if any(start <= word.start and word.end <= end for start, end in gaps)]
        return sorted(words + found, key=lambda word: word.start)

    def _cut(self, count: int, boundary: Boundary | None) -> None:
        self._stretches.append((self._open[:count], boundary))
        self._open = self._open[count:]

    def _quietest(self) -> int:
        first = len(self._open) - min(CUT_SEARCH_FRAMES, len(self._open) // 2)
        power = [np.mean(frame.samples**2) for frame in self._open[first:]]
        return first + int(np.convolve(power, np.ones(QUIET_FRAMES), "valid").argmin()) + QUIET_FRAMES // 2
