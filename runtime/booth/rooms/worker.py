"""A process for long work in Python. On a thread, that would keep the GIL from the event loop and the scheduler."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

from booth.errors import Unavailable

NICENESS = 10  # on a busy core it gets about a tenth of the time


class Worker:
    """One process of low priority, which starts at the first call and runs the calls in order."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    @property
    def is_started(self) -> bool:
        return self._pool is not None

    async def run[**Arguments, Result](
        self, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        if not self._pool:
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _settle_in)
        pool = self._pool
        try:
            return await asyncio.wrap_future(pool.submit(work, *args, **kwargs))
        except BrokenExecutor as error:
            if self._pool is pool:
                self._pool = None
            raise Unavailable("The process that writes downloads has stopped. Ask again.") from error


def _settle_in() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches it too, but is for the server
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    threading.Thread(target=_end_with_server, daemon=True).start()


def _end_with_server() -> None:
    """A server that is killed can't stop its pool."""
    server = multiprocessing.parent_process()
    assert server
    server.join()
    os._exit(0)
