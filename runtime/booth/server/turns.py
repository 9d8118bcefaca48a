"""Sharing out the event loop's time among clients that have shown no key."""

import asyncio
import time
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count

SHORTEST_REST_SECONDS = 0.002  # timers are no finer
LONGEST_TURN_SECONDS = 0.05  # a longer one was held up by something else
# While the models run, a rest is so many times as long as the work.
SHORT_MESSAGE_REST = 5  # as when a whole audience reconnects
OTHER_REST = 14
SHORT_RANK = 2048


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
        """The lowest rank goes first. A client's rank is the bytes that it has sent."""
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
            rank, _, work = heappop(self._waiting)
            began = time.perf_counter()
            loop.call_soon(work)  # so that its failure is logged, and ends no other's turn
            await asyncio.sleep(0)
            await asyncio.sleep(0)  # the tasks that it woke belong to its turn
            self._owed_seconds += min(time.perf_counter() - began, LONGEST_TURN_SECONDS) * self._rest(rank)
            if self._owed_seconds >= SHORTEST_REST_SECONDS:
                await asyncio.sleep(self._owed_seconds)
                self._owed_seconds = 0.0
        self._running = None

    def _rest(self, rank: int) -> int:
        if not self._are_models_running():
            return 1
        return SHORT_MESSAGE_REST if rank < SHORT_RANK else OTHER_REST
