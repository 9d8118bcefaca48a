"""One stream's live recognition in a window that grows through a sentence, and is decoded again at each step."""

from collections.abc import Sequence
from dataclasses import replace

from booth.audio.vad import SILENCE_FRAMES, Boundary, Frame, quietest
from booth.jobs import Plan
from booth.recognition.commit import CUT_WORD_FRAMES, ENDED_FRAMES, Committer
from booth.recognition.pace import Pace
from booth.recognition.queue import FrameQueue
from booth.recognition.recognizer import Reader, Transcriber
from booth.recognition.words import Heard, SegmentClock, Word
from booth.text.sentences import COMMAS, has_full_stop

CLAUSE_FRAMES = 150  # a window this long is cut at a comma too
WORD_FRAMES = 250  # and this long, at any word
WORDLESS_FRAMES = 150  # before the older half of them is given up
LEAST_FRAMES = 16  # before a first pass: models invent words for a shorter start


class GrowingTranscriber(Transcriber):
    """A live transcriber for a model that needs to hear a sentence from its start."""

    window = "growing"

    def __init__(self, reader: Reader, pace: Pace) -> None:
        self._reader = reader
        self._pace = pace
        self._queue = FrameQueue()
        self._frames: list[Frame] = []
        self._said: list[Word] = []  # the committed words in those frames
        self._committer = Committer(pace.rule)
        self._clock = SegmentClock(SILENCE_FRAMES)

    @property
    def backlog(self) -> int:
        return len(self._queue)

    @property
    def undecided_from(self) -> int | None:
        return self._frames[0].number if self._frames else self._queue.first_frame

    def add(self, items: Sequence[Frame | Boundary]) -> None:
        self._queue += items

    def is_due(self) -> bool:
        return self._queue.is_due(max(self._pace.min_step, LEAST_FRAMES - len(self._frames)))

    def step(self) -> Plan[list[Heard]]:
        committer = self._committer
        count = 0
        most = max(self._pace.max_step, LEAST_FRAMES - len(self._frames))
        if frames := self._queue.take_frames(min(most, self._reader.most_frames - len(self._frames))):
            self._frames += frames
            hypothesis = yield from self._reader.read(self._frames, self._said, committer.pending)
            count = committer.follow(hypothesis, len(self._frames))

        boundary = self._queue.take_boundary()
        is_full = len(self._frames) >= self._reader.most_frames
        if boundary is Boundary.STALL:
            count = sum(len(self._frames) - word.end >= CUT_WORD_FRAMES for word in committer.pending)
        elif boundary or is_full:
            count = len(committer.pending)
        words = committer.commit(count, holds_punctuation=False)
        self._said += words
        timed = [word.in_source(self._frames) for word in words]
        heard = Heard(timed, committer.draft, boundary, committer.look_ahead())
        if self._frames:
            heard = self._clock.closed_if_late(heard, self._frames[-1])

        has_ended = not self._said or has_full_stop(self._said[-1].text) or len(self._frames) >= CLAUSE_FRAMES
        if is_full or boundary is Boundary.CLOSE or (boundary is Boundary.PAUSE and has_ended):
            self._cut(len(self._frames), len(self._said))
        elif committer.pending:
            self._cut_between_words()
        else:
            self._cut_after_words()
        return [heard]

    def _cut_after_words(self) -> None:
        """After a forced ending a model tends to end too, whatever it hears next."""
        end = self._said[-1].end if self._said else 0
        if self._said and len(self._frames) - end >= ENDED_FRAMES:
            self._cut(end + quietest(self._frames[end : end + CUT_WORD_FRAMES]), len(self._said))
        elif len(self._frames) - end >= WORDLESS_FRAMES:
            self._cut(WORDLESS_FRAMES // 2, 0)

    def _cut_between_words(self) -> None:
        """At the last good place among the committed words."""
        words = self._said + self._committer.pending
        ends = range(1, len(self._said) + 1)
        places = [end for end in ends if has_full_stop(words[end - 1].text)]
        if not places and len(self._frames) >= CLAUSE_FRAMES:
            places = [end for end in ends if words[end - 1].text.endswith(COMMAS)]
        if not places and len(self._frames) >= WORD_FRAMES and ends:
            places = [max(ends[len(ends) // 2 :], key=lambda end: words[end].start - words[end - 1].end)]
        if places:
            last, following = words[places[-1] - 1 : places[-1] + 1]
            first = max(min(last.end, following.start) - 1, 0)
            self._cut(first + quietest(self._frames[first : following.start + 2]), places[-1])

    def _cut(self, frames: int, words: int) -> None:
        """Drops so many from the window's start."""

        def moved(word: Word) -> Word:
            return replace(word, start=max(word.start - frames, 0), end=max(word.end - frames, 1))

        self._frames = self._frames[frames:]
        self._said = list(map(moved, self._said[words:]))
        self._committer.pending = list(map(moved, self._committer.pending))
