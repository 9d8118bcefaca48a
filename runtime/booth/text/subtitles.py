"""Segments as cues that can be read in time. The limits are broadcasters' usual ones."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

from rich.cells import cell_len

from booth.text.segments import Segment, printable
from booth.text.sentences import COMMAS, PUNCTUATION, has_full_stop, is_unspaced, spaced, units

LINE_CHARACTERS = 42
WIDE_LINE_CHARACTERS = 16  # of Chinese, Japanese or Korean
SHORTEST_SECONDS = 1.0
LONGEST_SECONDS = 7.0
EASY_SPEED = 14.5  # characters a second, a little under the usual 15. A cue is held this long where a pause allows it
FASTEST_SPEED = 19.5  # a faster cue borrows time from its neighbours
LEAD_SECONDS = 0.4  # the most that a cue comes before its words
DELAY_SECONDS = 0.8  # the most that it comes after them
LINGER_SECONDS = 0.5  # after its last word
FLICKER_SECONDS = 0.5  # a shorter gap between cues is closed
BRIEFEST_SECONDS = 0.2  # where words come faster than anyone speaks
PAUSE_SECONDS = 0.3
LONG_PAUSE_SECONDS = 1.5  # a cue that spanned this would show words long before they are said
SHORT_WORD = 3  # letters. In most languages, such a word is an article, a preposition or a conjunction
LONGER_LINKS = {"that", "which", "when", "where", "while", "because", "with", "from", "into", "about", "through"}
LONGER_LINKS |= {"avec", "dans", "pour", "sans", "mais", "parce", "comme", "quand", "dont", "d'un", "d'une", "entre"}
LONGER_LINKS |= {"oder", "aber", "dass", "weil", "wenn", "durch", "über", "ohne", "eine", "einen", "einem", "einer"}

# What a reader minds, on one scale. Cues and lines are broken where the sum is least.
BREAK_AT_COMMA = 1.0
BREAK_AT_PAUSE = 3.0
BREAK_BEFORE_LINK = 4.0
BREAK_IN_PHRASE = 5.0
BREAK_AFTER_LINK = 7.0
BREAK_FROM_PUNCTUATION = 50.0
EACH_CUE = 0.5
JOINED_SENTENCES = 2.0
STRADDLED_SENTENCE = 8.0  # the cue also begins or ends within a sentence
SPANNED_PAUSE = 20.0
MISSING_SECOND = 6.0  # of the time that a cue needs
FLASH = 6.0  # a cue that has less than the shortest time
FULL_CUE = 2.0  # it grows with the square of the length, so that a sentence's cues come out about equal
LINE_BREAK_SHARE = 0.5  # of what the same break costs between cues
LOPSIDED_LINES = 8.0  # if one were empty. It grows with the square of their difference

OPENERS = ("«", "„", "“", "(", "¿", "¡", "「", "（", "《")
CLOSERS = (*PUNCTUATION, "»", ")", "%")


class Cue(NamedTuple):
    """A subtitle: one or two lines, and when they show."""

    start: float
    end: float
    text: str


class _Word(NamedTuple):
    text: str  # with the space before it
    start: float
    end: float
    ends_sentence: bool = False


def cues(segments: list[Segment]) -> list[Cue]:
    """Quick short sentences share a cue, long ones break at their punctuation, and each is held until it is read."""
    words = [word for segment in printable(segments) for word in _timed_words(segment)]
    return _timed(_Layout(words).cues())


def _width(text: str) -> float:
    """In characters, where a wide one counts for its share of a line."""
    if text.isascii():
        return len(text)
    return len(text) + max(0, cell_len(text) - len(text)) * (LINE_CHARACTERS / WIDE_LINE_CHARACTERS - 1)


def _needed_seconds(width: float) -> float:
    return max(SHORTEST_SECONDS, width / FASTEST_SPEED)


def _timed_words(segment: Segment) -> list[_Word]:
    """A translation's words were never spoken, so they share their sentence's time by length."""
    text = segment.text
    words = []
    end = 0
    for word in segment.words:
        start = end
        end = text.index(word.text, end) + len(word.text)
        words.append(_Word(text[start:end], word.start, word.end))
    pace = (segment.end - segment.start) / max(1, len(text))
    for unit in units(text[end:]):
        start = end + len(unit) - len(unit.lstrip())
        end += len(unit)
        words.append(_Word(unit, segment.start + start * pace, segment.start + end * pace))
    if words:
        words[0] = words[0]._replace(text=spaced(words[0].text.lstrip()))
        words[-1] = words[-1]._replace(ends_sentence=True)
    return words


def _break_cost(word: _Word, following: _Word) -> float:
    before = word.text.strip()
    after = following.text.strip()
    if word.ends_sentence:
        return 0.0
    if before in OPENERS or (after.startswith(CLOSERS) and not any(map(str.isalnum, after))):  # French spaces them
        return BREAK_FROM_PUNCTUATION
    if before.endswith((*COMMAS, "、", "–", "—")) or has_full_stop(before):
        return BREAK_AT_COMMA
    if following.start - word.end >= PAUSE_SECONDS:
        return BREAK_AT_PAUSE
    if _is_link(before) or is_unspaced(before):  # without spaces, this may be the middle of a word
        return BREAK_AFTER_LINK
    return BREAK_BEFORE_LINK if _is_link(after) else BREAK_IN_PHRASE


def _is_link(word: str) -> bool:
    """Whether it belongs with the words after it, as an article, a preposition, a conjunction or a number does."""
    return (len(word) <= SHORT_WORD and word.isalnum()) or word.lower() in LONGER_LINKS


class _Layout:
    """Breaks words into cues and lines at the least cost, as Knuth and Plass break a paragraph.

    A cue is `words[first:stop]`, and `break_costs[index]` is for a break before that word.
    """

    def __init__(self, words: Sequence[_Word]) -> None:
        self._words = words
        self._edges = [0.0, *accumulate(_width(word.text) for word in words)]
        self._spaces = [len(word.text) - len(word.text.lstrip()) for word in words]
        self._break_costs = [0.0, *starmap(_break_cost, pairwise(words)), 0.0]
        self._line_stops = [self._line_stop(first) for first in range(len(words))] + [len(words)]

    def cues(self) -> list[Cue]:
        """Each with the times of its first and last words."""
        count = len(self._words)
        least = [math.inf] * count + [0.0]  # the cost of all the words from each one on
        stops = [0] * count
        for first in reversed(range(count)):
            for cost, stop in sorted((cost + least[stop], stop) for stop, cost in self._choices(first)):
                if cost >= least[first]:  # a line break only adds to it, so the rest need not be tried
                    break
                cost += self._line_break(first, stop)[0]
                if cost < least[first]:
                    least[first] = cost
                    stops[first] = stop
        made = []
        first = 0
        while first < count:
            made.append(self._cue(first, stops[first]))
            first = stops[first]
        return made

    def _width(self, first: int, stop: int) -> float:
        return self._edges[stop] - self._edges[first] - self._spaces[first]

    def _line_stop(self, first: int) -> int:
        """Where a line that starts with this word is full. A word that is too long has a line to itself."""
        stop = first + 1
        while stop < len(self._words) and self._width(first, stop + 1) <= LINE_CHARACTERS:
            stop += 1
        return stop

    def _choices(self, first: int) -> Iterator[tuple[int, float]]:
        """Where a cue that starts with this word can stop, and at what cost before its line break."""
        words = self._words
        start = words[first].start
        joins = 0
        pauses = 0
        for stop in range(first + 1, self._line_stops[self._line_stops[first]] + 1):
            last = words[stop - 1]
            if stop > first + 1:
                if last.end - start > LONGEST_SECONDS:
                    return
                joins += words[stop - 2].ends_sentence
                pauses += last.start - words[stop - 2].end > LONG_PAUSE_SECONDS
            width = self._width(first, stop)
            room = words[stop].start - start if stop < len(words) else math.inf
            cost = self._break_costs[stop] + JOINED_SENTENCES * joins + SPANNED_PAUSE * pauses
            cost += MISSING_SECOND * max(0, _needed_seconds(width) - room) + FLASH * (room < SHORTEST_SECONDS)
            cost += EACH_CUE + FULL_CUE * (width / (2 * LINE_CHARACTERS)) ** 2
            if joins and (self._break_costs[first] or self._break_costs[stop]):
                cost += STRADDLED_SENTENCE
            yield stop, cost

    def _line_break(self, first: int, stop: int) -> tuple[float, int]:
        """The cost of the best break, and the word that starts the second line: `stop` where one line is enough."""
        if stop <= self._line_stops[first]:
            return 0.0, stop
        best = math.inf, stop
        for middle in range(self._line_stops[first], first, -1):
            if self._line_stops[middle] < stop:
                break
            difference = (self._width(first, middle) - self._width(middle, stop)) / self._width(first, stop)
            best = min(best, (LINE_BREAK_SHARE * self._break_costs[middle] + LOPSIDED_LINES * difference**2, middle))
        return best

    def _cue(self, first: int, stop: int) -> Cue:
        _, middle = self._line_break(first, stop)
        lines = [self._words[first:middle], self._words[middle:stop]]
        text = "\n".join("".join(word.text for word in line).strip() for line in lines if line)
        return Cue(self._words[first].start, self._words[stop - 1].end, text)


def _timed(spoken: list[Cue]) -> list[Cue]:
    """A cue starts with its first word, unless it or the one before would go by too fast. It is held into a pause."""
    needed = [_needed_seconds(_width(cue.text)) for cue in spoken]
    starts = [cue.start for cue in spoken]
    for index in range(1, len(spoken)):  # a hurried cue keeps the next one waiting
        waited = min(starts[index - 1] + needed[index - 1], starts[index] + DELAY_SECONDS)
        starts[index] = max(starts[index], waited, starts[index - 1] + BRIEFEST_SECONDS)
    for index in reversed(range(len(spoken) - 1)):  # and if that is not enough, it comes early
        earliest = max(0.0, spoken[index].start - LEAD_SECONDS)
        if index:
            earliest = max(earliest, min(starts[index], spoken[index - 1].start - LEAD_SECONDS + needed[index - 1]))
            earliest = max(earliest, min(starts[index], starts[index - 1] + SHORTEST_SECONDS))
        starts[index] = min(starts[index], max(earliest, starts[index + 1] - needed[index]))
    timed = []
    for cue, start, following in zip(spoken, starts, [*starts[1:], math.inf], strict=False):
        end = max(cue.end + LINGER_SECONDS, start + SHORTEST_SECONDS, start + _width(cue.text) / EASY_SPEED)
        if following - end < FLICKER_SECONDS:
            end = following
        timed.append(Cue(start, min(end, start + LONGEST_SECONDS), cue.text))
    return timed
