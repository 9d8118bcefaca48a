"""Favouring a glossary's terms in greedy decoding.

Where a less likely token spells on towards a term, the search takes a detour. The detour stands if it spells the whole
term at a small enough cost in log probability. Otherwise the search goes back, so other words are left as they were.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from booth.arrays import Floats, Indices

LETTER_COST = 1.5  # that a term may cost for each of its letters
FREE_LETTERS = 4  # which earn it nothing, since a short name is like many words
LONGEST_TERM = 60
STARTING_COST = 9.0  # that its first token may


class Choice(NamedTuple):
    """A token, with the start of a term that it has spelt, and its cost against the best token."""

    token: int
    spelt: str
    cost: float = 0.0


def _allowance(length: int) -> float:
    """`length` counts the space before the term."""
    return LETTER_COST * max(length - 1 - FREE_LETTERS, 0)


class TermBias:
    """A glossary's terms, sorted. A search's state is the start of a term that it has spelt, in lower case."""

    def __init__(self, terms: Iterable[str], pieces: Sequence[str]) -> None:
        self._pieces = [piece.casefold() for piece in pieces]
        self._tokens: dict[str, list[int]] = defaultdict(list)
        for token, piece in enumerate(self._pieces):
            self._tokens[piece].append(token)
        self._terms = {" " + term.casefold() for term in terms if len(term) <= LONGEST_TERM}
        self._sorted = sorted(self._terms)
        self._longest_piece = max(map(len, self._pieces))
        self._continuing: dict[str, Indices] = {}
        self._budgets: dict[str, float] = {}

    def candidates(self, spelt: str) -> Indices:
        """The tokens that go on with a term, then those that start one."""
        return np.concatenate([self._after(spelt), self._after("")]) if spelt else self._after("")

    def plain(self, spelt: str, token: int) -> Choice:
        piece = self._pieces[token]
        return Choice(token, next((state for state in (spelt + piece, piece) if self._starting_with(state)), ""))

    def choose(self, spelt: str, best: int, probability: float, odds: Floats, spent: float) -> Choice | None:
        """A token towards a term, if one is cheap enough. `odds` are the candidates' probabilities, and `spent` is
        the cost of the detour so far."""
        for state in dict.fromkeys([spelt] if spent else [spelt, ""]):
            tokens = self._after(state)
            own = odds[: len(tokens)]
            odds = odds[len(tokens) :]
            if len(tokens):
                token = int(tokens[own.argmax()])
                cost = math.log(max(probability, 1e-30) / max(float(own.max()), 1e-30))
                choice = Choice(token, state + self._pieces[token], 0.0 if token == best else max(cost, 1e-6))
                if spent + choice.cost <= min(self._budget(choice.spelt), math.inf if state else STARTING_COST):
                    return choice
        return None

    def completes(self, spelt: str, spent: float) -> bool:
        return spelt in self._terms and spent <= _allowance(len(spelt))

    def _budget(self, spelt: str) -> float:
        if spelt not in self._budgets:
            self._budgets[spelt] = _allowance(max(map(len, self._starting_with(spelt))))
        return self._budgets[spelt]

    def _starting_with(self, spelt: str) -> list[str]:
        first = bisect_left(self._sorted, spelt)
        return self._sorted[first : bisect_right(self._sorted, spelt, first, key=lambda term: term[: len(spelt)])]

    def _after(self, spelt: str) -> Indices:
        if spelt not in self._continuing:
            rests = [term[len(spelt) : len(spelt) + self._longest_piece] for term in self._starting_with(spelt)]
            starts = (rest[:length] for rest in rests for length in range(1, len(rest) + 1))
            pieces = self._tokens.keys() & starts
            tokens = [token for piece in sorted(pieces - {" "}) for token in self._tokens[piece]]
            self._continuing[spelt] = np.array(tokens, np.int64)
        return self._continuing[spelt]
