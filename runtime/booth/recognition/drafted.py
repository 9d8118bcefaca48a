"""Live recognition for a language that windows serve poorly: they give only the drafts, and whole stretches of speech
give the commits."""

from dataclasses import replace

from booth.audio.gate import Boundary, Frame
from booth.recognition.credibility import TransducerReader
from booth.recognition.live import LiveListener, Pace
from booth.recognition.recognizer import Job, Recognizer
from booth.recognition.transducer import Steering
from booth.recognition.whole import WholeListener
from booth.recognition.words import Heard, Word

MOST_FRAMES = 192  # 15 s: the longest that a commit waits for a pause


class DraftedListener:
    def __init__(self, recognizer: Recognizer, pace: Pace, steering: Steering) -> None:
        self.recognizer, self._live = recognizer, LiveListener(recognizer, pace, steering)
        self._whole = WholeListener(TransducerReader(recognizer, steering), MOST_FRAMES)
        self._words: list[Word] = []  # from the windows, and not yet replaced by a commit
        self._rest = ""

    @property
    def backlog(self) -> int:
        return self._live.backlog

    @property
    def undecided_from(self) -> int | None:
        return self._whole.undecided_from

    def add(self, items: list[Frame | Boundary]) -> None:
        self._live.add(items)
        self._whole.add(items)

    def due(self) -> bool:
        return self._live.due() or self._whole.due()

    def jobs(self) -> list[Job]:
        return self._live.jobs() + self._whole.jobs()

    def finish(self, jobs: list[Job]) -> list[Heard]:
        for heard in self._live.finish([job for job in jobs if job.live]):
            self._words, self._rest = self._words + heard.words, heard.draft
        *earlier, last = self._whole.finish([job for job in jobs if not job.live]) or [Heard([])]
        first, reached = self.undecided_from, self._live.undecided_from
        self._words = [word for word in self._words if first is not None and word.end > first]
        is_current = first is not None and (bool(self._words) or (reached is not None and reached >= first))
        return [*earlier, replace(last, draft="".join(word.text for word in self._words) + self._rest * is_current)]

    def close(self) -> None:
        self._live.close()
        self._whole.close()
