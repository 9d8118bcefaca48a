"""Second-pass recognition: doubtful words are heard again, as part of a whole utterance, before they are committed.

Most of what a sliding window gets wrong and a file gets right lies in words that the window itself finds unlikely.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import islice
from statistics import fmean

from booth.audio.vad import Frame, quietest
from booth.recognition.words import Word

LOOK_FRAMES = 90  # the most in one look
LEAST_LOOK_FRAMES = 45  # that a cut at a pause must leave
CUT_SEARCH_FRAMES = 25

DOUBTFUL = 0.9  # a word's probability
DOUBTFUL_NEIGHBOUR = 0.5  # at which the word before it is doubted too
CERTAIN = 0.95  # at which no second look overrules it
LIKELY_ADDED = 0.6  # of words that only the second look has
SKIPPED_FRAMES = 10  # voiced frames without a word, which may hide one
JOINED_FRAMES = 2  # the most between two words that may be one
LONGEST_NUMBER_FRAMES = 60  # for which words are held

AGREED_FRAMES = 6  # that must follow a word which both passes have
CHANGED_FRAMES = 10  # and one which only the second has

LOOK_AFTER_FRAMES = 14  # that follow a doubtful word before its second look
EASY_STEP_FRAMES = 7  # up to this length of step, the machine has time for every look
BUSY_STEP_FRAMES = 10  # and from this on, for none
STEP_SMOOTHING = 0.25


class SecondLook:
    """A stream's recent speech, and which of its words to doubt. Unlike the sliding window, it is never restarted."""

    def __init__(self) -> None:
        self._frames: deque[Frame] = deque(maxlen=LOOK_FRAMES)
        self._pauses: deque[int] = deque(maxlen=LOOK_FRAMES)  # the source frames that they follow
        self._step_frames = 0.0

    @property
    def spare_time(self) -> float:
        """From 1 on an idle machine to 0 on a busy one. Steps lengthen under load, so their length tells."""
        spare = (BUSY_STEP_FRAMES - self._step_frames) / (BUSY_STEP_FRAMES - EASY_STEP_FRAMES)
        return min(max(spare, 0), 1)

    def add(self, step: Sequence[Frame], is_hurried: bool = False) -> None:
        self._frames += step
        self._step_frames += STEP_SMOOTHING * (len(step) - self._step_frames)
        if is_hurried:
            self._step_frames = max(self._step_frames, BUSY_STEP_FRAMES)

    def take_back(self, count: int) -> None:
        """Forgets the newest frames, which will be added again."""
        for _ in range(min(count, len(self._frames))):
            self._frames.pop()

    def mark_pause(self) -> None:
        if self._frames:
            self._pauses.append(self._frames[-1].number)

    def utterance(self) -> list[Frame]:
        """The frames to hear again. They start at a pause if possible, since a cut word can leave the encoder deaf."""
        frames = list(self._frames)
        if len(frames) < LOOK_FRAMES:
            return frames
        for index, frame in enumerate(frames[: LOOK_FRAMES - LEAST_LOOK_FRAMES]):
            if frame.number in self._pauses:
                return frames[index + 1 :]
        return frames[quietest(frames[:CUT_SEARCH_FRAMES]) :]

    def trusted(self, last: Word | None, pending: list[Word], heard: int) -> int:
        """How many of the `pending` words, which follow `last`, need no second look at frame `heard`."""
        if not self.spare_time:
            return len(pending)
        words = [last, *pending, None]
        for index, word in enumerate(pending):
            before = words[index]
            after = words[index + 2]
            if (
                self._is_unlikely(word, after)
                or _is_repeat(before, word)
                or _opens_number(before, word, after)
                or self.hides_a_word(before, word.start, heard)
            ):
                return index
        return len(pending)

    def hides_a_word(self, before: Word | None, until: int, heard: int) -> bool:
        """Whether there is speech between the word `before` and frame `until`."""
        first = heard - len(self._frames)
        start = before.end if before else 0
        gap = islice(self._frames, max(start - first, 0), max(until - first, 0))
        return sum(frame.voiced for frame in gap) >= SKIPPED_FRAMES

    def _is_unlikely(self, word: Word, after: Word | None) -> bool:
        if word.probability < DOUBTFUL * self.spare_time:
            return True
        if after is None or after.start > word.end + JOINED_FRAMES:
            return False
        return after.probability < DOUBTFUL_NEIGHBOUR * self.spare_time  # "a radicalism" may become "already"


def _is_repeat(before: Word | None, word: Word) -> bool:
    """The window sometimes hears a drawn-out word twice."""
    return before is not None and before.key == word.key and not word.is_number


def _opens_number(before: Word | None, word: Word, after: Word | None) -> bool:
    """A number of several words is heard again whole, and so is written as in a file."""
    return word.is_number and bool(after and after.is_number) and not (before and before.is_number)


def is_due(doubted: list[Word], heard: int) -> bool:
    """Whether enough has followed the first of the `doubted` words, and the whole of a number among them."""
    if not doubted:
        return False
    waited = heard - doubted[0].end
    numbers = [word for word in doubted if word.is_number]
    if (len(numbers) > 1 or doubted[-1].is_number) and waited < LONGEST_NUMBER_FRAMES:
        waited = heard - numbers[-1].end
    return waited >= LOOK_AFTER_FRAMES


def revised(last: Word | None, first: list[Word], second: list[Word]) -> list[Word]:
    """The better of two hearings of the speech after the word `last`, phrase by phrase.

    Words that are in both become certain, and keep the times of the `first`, by which the window follows them.
    """
    matcher = SequenceMatcher(None, [word.key for word in first], [word.key for word in second], autojunk=False)
    words: list[Word] = []
    for kind, start, end, other_start, other_end in matcher.get_opcodes():
        old = first[start:end]
        new = second[other_start:other_end]
        if kind == "equal":
            words += [replace(word, text=other.text, probability=1) for word, other in zip(old, new, strict=True)]
        elif any(map(_has_digits, new)):
            words += _in_place_of(old, new) if _is_whole_number(new, words[-1] if words else last) else old
        elif _is_better(new, old, is_last=other_end == len(second)):
            words += new if end == len(first) and len(new) != len(old) else _in_place_of(old, new)
        else:
            words += old
    return words


def settled(words: list[Word], heard: int) -> int:
    """How many of the revised `words` to commit at frame `heard`."""
    for index, word in enumerate(words):
        if heard - word.end < (AGREED_FRAMES if word.probability == 1 else CHANGED_FRAMES):
            return index
    return len(words)


def _in_place_of(old: list[Word], new: list[Word]) -> list[Word]:
    """With the times of the `old` words, by which the window must tell them from those that follow."""
    if len(new) == len(old):
        return [replace(word, start=other.start, end=other.end) for word, other in zip(new, old, strict=True)]
    if not (new and old):
        return new
    return [*new[:-1], replace(new[-1], end=max(new[-1].end, old[-1].end))]


def _has_digits(word: Word) -> bool:
    return any(letter.isdigit() for letter in word.text)


def _is_whole_number(new: list[Word], before: Word | None) -> bool:
    """The window spells digits out. Where some are already committed, "555-1234" would say them twice."""
    return before is None or not (before.is_number or _has_digits(before) or new[0].start < before.start)


def _is_better(new: list[Word], old: list[Word], is_last: bool) -> bool:
    if not old:
        return fmean(word.probability for word in new) >= LIKELY_ADDED
    if not new and is_last:  # the encoder may have gone deaf
        return False
    return min(word.probability for word in old) < CERTAIN
