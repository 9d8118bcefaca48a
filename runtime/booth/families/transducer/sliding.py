"""One stream's live recognition: a window slides over its speech, and words are committed as they settle."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from booth.audio.features import FRAME_SAMPLES
from booth.audio.vad import SILENCE_FRAMES, Boundary, Frame, joined
from booth.families.transducer import second_look
from booth.families.transducer.model import WindowRequest
from booth.families.transducer.reader import TransducerReader
from booth.families.transducer.repairs import NEAR_FRAMES, SHORT_FRAMES, Repair, with_lost_words
from booth.families.transducer.search import Token
from booth.families.transducer.windows import SlidingWindow
from booth.jobs import Plan, batched
from booth.recognition.commit import CUT_WORD_FRAMES, Committer
from booth.recognition.pace import Pace
from booth.recognition.queue import FrameQueue
from booth.recognition.recognizer import Transcriber
from booth.recognition.words import Heard, SegmentClock, Word
from booth.text.sentences import has_full_stop

KEPT_FRAMES = 16
LEAST_KEPT_FRAMES = 12  # under load, where the long steps give most frames their context anyway
HURRIED_STEP_FRAMES = 32
CLOSING_FRAMES = 4
WHOLE_WORD_PROBABILITY = 0.8
LOOK_AHEAD_PROBABILITY = 0.6  # a translation of a word that is then revised can't be taken back
REMEMBERED_FRAMES = 256
DEAF_FRAMES = 20  # voiced frames without a word


class SlidingTranscriber(Transcriber):
    """A live transcriber for a transducer. A step either slides the window or takes a second look.

    Its own frame numbers count what the window has heard since it last restarted.
    """

    window = "sliding"

    def __init__(self, reader: TransducerReader, pace: Pace, slot: int) -> None:
        self.uses_spare_time = False  # its next step is a second look
        self._reader = reader
        self._model = reader.model
        self._repairs = reader.repairs
        self._pace = pace
        self._slot = slot
        self._queue = FrameQueue()
        self._newest: Frame | None = None  # while speech goes on
        self._retried_until = -1  # a source frame
        self._clock = SegmentClock(SILENCE_FRAMES)
        self._second_look = second_look.SecondLook()
        self._restart()

    def _restart(self) -> None:
        self._slider = SlidingWindow()
        self._checkpoint = self._model.first_checkpoint
        self._committer = Committer(self._pace.rule)
        self._settled: list[Token] = []  # before the checkpoint
        self._heard = 0
        self._recent: deque[Frame] = deque(maxlen=REMEMBERED_FRAMES)
        self._worded_until = 0  # where the last word ends
        self._wordless: list[Frame] | None = []  # the sound since the last pause, while it is short and gave no word

    @property
    def backlog(self) -> int:
        return len(self._queue)

    @property
    def undecided_from(self) -> int | None:
        if self._recent:
            pending = [word.start for word in self._committer.pending]
            return self._source_frame(min([self._slider.start, self._worded_until, *pending]))
        return self._queue.first_frame

    def add(self, items: Sequence[Frame | Boundary]) -> None:
        for item in items:
            if item is Boundary.CLOSE and self._newest:
                self._queue.extend(self._closing_silence(self._newest))
            if item is not Boundary.STALL:
                self._newest = item if isinstance(item, Frame) else None
            self._queue.append(item)

    def is_due(self) -> bool:
        return self.uses_spare_time or self._queue.is_due(self._pace.min_step)

    def step(self) -> Plan[list[Heard]]:
        if self.uses_spare_time:
            words = yield from self._look_again()
            self.uses_spare_time = False
        else:
            words = yield from self._slide()
            self.uses_spare_time = self._needs_second_look()
        if words:
            self._wordless = None

        if self.uses_spare_time:  # a boundary waits for the look
            return [self._hand_on(words)]
        if unheard := self._unheard():
            return [self._retry(unheard, words)]
        if boundary := self._queue.take_boundary():
            return [(yield from self._stop(boundary, words))]
        if not words and self._has_stopped_speaking():
            return [self._hand_on(self._committer.punctuate(), Boundary.CLOSE)]
        return [self._hand_on(words)]

    def _slide(self) -> Plan[list[Word]]:
        if not (frames := self._queue.take_frames(HURRIED_STEP_FRAMES if self.is_hurried else self._pace.max_step)):
            return []
        self._second_look.add(frames, self.is_hurried)
        self._recent += frames
        self._heard += len(frames)
        if self._wordless is not None:
            self._wordless = self._wordless + frames if len(self._wordless) + len(frames) <= SHORT_FRAMES else None
        keep = max(LEAST_KEPT_FRAMES, KEPT_FRAMES - max(0, len(frames) - self._pace.min_step))
        window = self._slider.step(joined(frames), len(frames), keep, self._slot)
        request = WindowRequest(window, self._checkpoint, live=True, biasing=self._reader.biasing)
        tokens, self._checkpoint = yield from batched(self._model.recognize, request)
        return self._follow(tokens)

    def _follow(self, tokens: list[Token]) -> list[Word]:
        hypothesis = self._reader.credible(self._model.vocabulary.words(self._settled + tokens))
        pending = self._committer.uncommitted(hypothesis)
        if Repair.LOST_WORDS in self._repairs:
            pending = with_lost_words(pending, self._committer.pending, hypothesis)
        settled = self._committer.follow(pending, self._heard)
        words = self._committer.commit(min(settled, self._trusted()))
        self._worded_until = max([self._worded_until, *(word.end for word in hypothesis)])

        anchor = self._committer.anchor
        oldest = max((anchor.start if anchor else 0) - NEAR_FRAMES, self._heard - REMEMBERED_FRAMES)
        passed = self._settled + [token for token in tokens if token.frame < self._slider.start]
        self._settled = [token for token in passed if token.frame >= oldest]
        return words

    def _trusted(self) -> int:
        """How many of the pending words may be committed without a second look."""
        if Repair.DOUBTFUL_WORDS not in self._repairs:
            return len(self._committer.pending)
        return self._second_look.trusted(self._committer.last, self._committer.pending, self._heard)

    def _needs_second_look(self) -> bool:
        if Repair.DOUBTFUL_WORDS not in self._repairs or not self._second_look.spare_time:
            return False
        pending = self._committer.pending
        doubted = pending[self._trusted() :]
        if self._queue.next_boundary not in (Boundary.PAUSE, Boundary.CLOSE):
            return second_look.is_due(doubted, self._heard) or self._has_stopped_speaking()
        last = pending[-1] if pending else self._committer.last
        return bool(doubted) or (last is not None and self._second_look.hides_a_word(last, self._heard, self._heard))

    def _look_again(self) -> Plan[list[Word]]:
        frames = self._second_look.utterance()
        start = self._heard - len(frames)
        if not self._queue.next_boundary:
            frames += self._closing_silence(frames[-1])
        decoded = yield from self._reader.decode(frames, adapted=False)
        found = [word.moved(start) for word in self._reader.credible(decoded)]
        # A look reaches back before the last restart, and on into its padding.
        within = [word for word in found if word.start + word.end > 0 and word.start < self._heard]

        committer = self._committer
        second = committer.uncommitted_in_second_pass(within)
        committer.pending = second_look.revised(committer.anchor, committer.pending, second)
        self._worded_until = max([self._worded_until, *(min(word.end, self._heard) for word in committer.pending)])
        return committer.commit(second_look.settled(committer.pending, self._heard))

    def _closing_silence(self, last: Frame) -> list[Frame]:
        """To follow speech that is cut off, since the model is unsure of its newest frames."""
        silence = Frame(last.number, np.zeros(FRAME_SAMPLES, np.float32), False)
        return [silence] * CLOSING_FRAMES if Repair.CUT_ENDINGS in self._repairs else []

    def _has_stopped_speaking(self) -> bool:
        return bool(self._recent) and not self._committer.pending and self._clock.has_run_out(self._recent[-1])

    @property
    def _ends_voiced(self) -> bool:
        return any(frame.voiced for frame in islice(reversed(self._recent), 2))

    def _unheard(self) -> list[Frame]:
        """The frames after the last word, if they hold so much speech that the encoder has stopped hearing it."""
        if Repair.DEAFNESS not in self._repairs:
            return []
        frames = list(islice(reversed(self._recent), max(0, self._heard - self._worded_until)))[::-1]
        frames = [frame for frame in frames if frame.number > self._retried_until]
        return frames if sum(frame.voiced for frame in frames) >= DEAF_FRAMES else []

    def _retry(self, unheard: list[Frame], words: list[Word]) -> Heard:
        """Puts those frames back, to be heard once more from a fresh state."""
        words = words + self._committer.commit(len(self._committer.pending)) + self._committer.punctuate()
        heard = self._hand_on(words)
        self._retried_until = unheard[-1].number
        self._second_look.take_back(len(unheard))
        self._queue.extendleft(reversed(unheard))
        self._restart()
        return heard

    def _stop(self, boundary: Boundary, words: list[Word]) -> Plan[Heard]:
        words = words + self._commit_at(boundary)
        if words:
            self._wordless = None
        is_cut = boundary is Boundary.STALL and self._ends_voiced
        lone = [] if is_cut else (yield from self._lone_words())
        heard = self._hand_on(words + lone, boundary)
        sentence_ended = boundary is Boundary.PAUSE and has_full_stop(self._committer.last_word)
        # The next sentence may be another voice on another microphone, and must not find lone words again.
        if lone or (sentence_ended and Repair.STALE_STATE in self._repairs) or boundary is Boundary.CLOSE:
            self._restart()
        return replace(heard, draft="", look_ahead="") if lone else heard

    def _commit_at(self, boundary: Boundary) -> list[Word]:
        pending = self._committer.pending
        if boundary is Boundary.STALL:
            return self._committer.commit(len(pending) - (bool(pending) and self._is_cut(pending[-1])))
        self._slider.features.forget_level()
        self._second_look.mark_pause()
        words = self._committer.commit(len(pending))
        if boundary is Boundary.CLOSE or has_full_stop(self._committer.last_word):
            words += self._committer.punctuate()
        return words

    def _is_cut(self, word: Word) -> bool:
        """A fragment's time is unreliable, but the model is seldom sure of one."""
        return self._ends_voiced and (
            self._heard - word.end < CUT_WORD_FRAMES or word.probability < WHOLE_WORD_PROBABILITY
        )

    def _lone_words(self) -> Plan[list[Word]]:
        frames = self._wordless
        self._wordless = []
        if not frames or not any(frame.voiced for frame in frames):
            return []
        words = yield from self._reader.lone_words(frames)
        return [word.moved(self._heard - len(frames)) for word in words]

    def _hand_on(self, words: list[Word], boundary: Boundary | None = None) -> Heard:
        look_ahead = self._committer.look_ahead(LOOK_AHEAD_PROBABILITY)
        heard = Heard([self._in_source(word) for word in words], self._committer.draft, boundary, look_ahead)
        self._clock.note(heard)
        return heard

    def _source_frame(self, frame: int) -> int:
        return self._recent[max(min(frame - self._heard, -1), -len(self._recent))].number

    def _in_source(self, word: Word) -> Word:
        end = self._source_frame(word.end - 1) + 1
        return replace(word, start=min(self._source_frame(word.start), end), end=end)
