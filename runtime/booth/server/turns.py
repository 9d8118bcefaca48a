"""Sharing out the event loop's time among clients that have shown no key."""

import asyncio
import time
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count

SHORTEST_REST_SECONDS = 0.002  # timers are no finer
LONGEST_TURN_SECONDS = 0.05  # a longer one was held up by something else
BUSY_REST = 12  # times as long as the work took, while the models run


class Turns:
    """Runs pieces of work one at a time, and rests for as long as they took, or far longer while the models run.

    However many clients wait, a speaker's event is then behind one piece at most. A model's threads wait for each
    other at every operator, so one that loses its core to the event loop holds up the rest.
    """

    def __init__(self, are_models_running: Callable[[], bool]) -> None:
        self._are_models_running = are_models_running
        self._waiting: list[tuple[int, int, Callable[[], object]]] = []
        self._arrivals = count()
        self._running: asyncio.Task[None] | None = None
        self._owed_seconds = 0.0

    def add(self, work: Callable[[], object], rank: int) -> None:
        """The lowest rank goes first."""
        heappush(self._waiting, (rank, next(self._arrivals), work))
        if not self._running:
            self._running = asyncio.create_task(self._run())

    async def wait(self, rank: int) -> None:
        has_come = asyncio.Event()
        self.add(has_come.set, rank)
        await has_come.wait()

    async def _run(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            *_, work = heappop(self._waiting)
            began = time.perf_counter()
            loop.call_soon(work)  # so that its failure is logged, and ends no other's turn
            await asyncio.sleep(0)
            await asyncio.sleep(0)  # the tasks that it woke belong to its turn
            self._owed_seconds += time.perf_counter() - began
            if self._owed_seconds >= SHORTEST_REST_SECONDS:
                rest = BUSY_REST if self._are_models_running() else 1
                await asyncio.sleep(rest * min(self._owed_seconds, LONGEST_TURN_SECONDS))
                self._owed_seconds = 0.0
        self._running = None
