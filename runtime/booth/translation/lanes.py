"""Requests gathered into batches. Many are decoded in lanes, each with graphs and cores of its own.

Threads that share one graph wait for each other at every small operator, and for Python between the steps.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from booth.engine.graph import all_threads
from booth.translation.greedy import GreedyDecoder
from booth.translation.requests import Request

BATCH_TOKENS = 2048  # of source; it bounds the memory that a batch's keys and values take
LANE_TOKENS = 1024  # less work than this for each lane doesn't pay for loading them
MOST_LANES = 4


def _batches(requests: list[Request], tokens: int) -> Iterator[list[Request]]:
    """Similar lengths go together, since they pad least and end at about the same step. The longest come first."""
    waiting = sorted(requests, key=lambda request: -len(request.source))
    first = 0
    while first < len(waiting):
        yield waiting[first : (first := first + max(1, tokens // len(waiting[first].source)))]


class Lanes:
    def __init__(self, load: Callable[[int], GreedyDecoder]) -> None:
        """`load` makes a decoder with so many threads."""
        self._decoder = load(all_threads())
        self._count = min(all_threads(), MOST_LANES)
        self._lane = cache(lambda _: load(all_threads() // self._count))

    def decode(self, requests: list[Request], in_bulk: bool = False) -> None:
        share = sum(len(request.source) for request in requests) // self._count
        if not in_bulk or self._count == 1 or share < LANE_TOKENS:
            for batch in _batches(requests, BATCH_TOKENS):
                self._decoder(batch)
            return
        batches = list(_batches(requests, min(BATCH_TOKENS, share * 2 // 3)))
        waiting = iter(batches)

        def work(lane: int) -> None:
            for batch in waiting:
                self._lane(lane)(batch)

        with ThreadPoolExecutor(self._count) as pool:
            try:
                list(pool.map(work, range(self._count)))
            finally:
                batches.clear()  # after Ctrl-C, no lane starts another
