"""The one thread that owns the models and every stream. It batches whatever is due, and never makes work wait."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np

from booth.arrays import Floats
from booth.audio.features import SAMPLE_RATE
from booth.engine.batching import advance, timed
from booth.errors import BoothError
from booth.protocol import Error, Event
from booth.recognition.recognizer import Recognizer
from booth.stream import Stream

INBOX_COMMANDS = 512
INBOX_SAMPLES = 10 * SAMPLE_RATE
BACKLOG_FRAMES = 32
AHEAD_SECONDS = 3.0  # a stream this far ahead of the clock is a recording

Command = Floats | Callable[[Stream], None]

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Handle:
    """Another thread's end of a stream. `deliver` is called from the scheduler's thread, with no events too when the
    inbox has room again."""

    stream: Stream
    deliver: Callable[[list[Event]], None]
    inbox: deque[Command] = field(default_factory=deque)
    opened: float = field(default_factory=time.monotonic)
    samples_in: int = 0  # each thread writes one counter, so neither needs a lock
    samples_out: int = 0
    abandoned: bool = False

    @property
    def full(self) -> bool:
        return len(self.inbox) >= INBOX_COMMANDS or self.samples_in - self.samples_out >= INBOX_SAMPLES

    @property
    def is_live(self) -> bool:
        return self.stream.audio_time < time.monotonic() - self.opened + AHEAD_SECONDS


class Scheduler:
    def __init__(self, load: Callable[[], Recognizer]) -> None:
        """`load` runs on the scheduler's thread. Add no stream before `loaded` is done."""
        self._load = load
        self.loaded: Future[None] = Future()
        self._handles: list[Handle] = []
        self._wake = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="booth-scheduler", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def add(self, stream: Stream, deliver: Callable[[list[Event]], None]) -> Handle:
        self._handles.append(handle := Handle(stream, deliver))
        return handle

    def submit(self, handle: Handle, command: Command) -> None:
        """The caller waits first while the handle is `full`."""
        if isinstance(command, np.ndarray):
            handle.samples_in += len(command)
        handle.inbox.append(command)
        self._wake.set()

    def remove(self, handle: Handle) -> None:
        handle.abandoned = True
        self._wake.set()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()
        self._thread.join()

    def _run(self) -> None:
        self.loaded.set_running_or_notify_cancel()
        try:
            self._recognizer = self._load()
        except Exception as error:
            self.loaded.set_exception(error)
            return
        self.loaded.set_result(None)
        while self._wake.wait() and not self._stopping:
            self._wake.clear()
            for handle in list(self._handles):
                if handle.abandoned:
                    handle.stream.close()
                    self._handles.remove(handle)
                elif handle.inbox and not handle.stream.done:
                    self._guarded(self._drain, [handle])
            if due := [handle for handle in list(self._handles) if handle.stream.due()]:
                self._guarded(self._step, [handle for handle in due if handle.is_live] or due)
                self._wake.set()

    def _drain(self, handles: list[Handle]) -> None:
        for handle in handles:
            was_full = handle.full
            with timed("audio", [handle.stream]):
                while handle.inbox and handle.stream.listener.backlog < BACKLOG_FRAMES:
                    command = handle.inbox.popleft()
                    if isinstance(command, np.ndarray):
                        handle.samples_out += len(command)
                        handle.stream.feed(command)
                    else:
                        command(handle.stream)
            if (events := handle.stream.take_events()) or was_full or not handle.inbox:
                handle.deliver(events)

    def _step(self, handles: list[Handle]) -> None:
        def deliver() -> None:
            for handle in handles:
                if events := handle.stream.take_events():
                    handle.deliver(events)

        advance(self._recognizer, [handle.stream for handle in handles], deliver)
        deliver()

    def _guarded(self, work: Callable[[list[Handle]], None], handles: list[Handle]) -> None:
        """An unexpected error ends the streams that it touched, and the server goes on."""
        try:
            work(handles)
        except Exception:
            log.exception("A step failed, which ends %d stream(s)", len(handles))
            for handle in handles:
                handle.stream.close()
                handle.deliver([Error(code=BoothError.code, message="The server failed. Its log has the cause.")])
