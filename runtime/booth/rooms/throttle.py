"""A limit on the event loop's work for those who have only a room's link."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

REST = 9  # times as long as the work took


class Throttle:
    """Lets short pieces of work run one at a time, with rests in which the scheduler's thread has the GIL."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._rested_at = 0.0

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        async with self._lock:
            await asyncio.sleep(self._rested_at - time.monotonic())
            started = time.thread_time()
            try:
                yield
            finally:
                self._rested_at = time.monotonic() + REST * (time.thread_time() - started)
