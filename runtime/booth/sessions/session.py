"""A stream on the server: a client's bytes go in, and events come out. It outlives a connection that drops."""

import asyncio
import logging
import secrets
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from booth.audio.pcm import PcmDecoder
from booth.errors import BadMessage, BoothError, Replaced
from booth.pipeline.stream import Stream
from booth.protocol import Ack, Done, Error, Event, Language, Resume, Start, Text
from booth.scheduling.handle import Command
from booth.scheduling.pacing import Priority
from booth.scheduling.scheduler import Scheduler
from booth.sessions.outbox import Outbox

STALL_SECONDS = 2.0
PARTING_SECONDS = 15.0  # that a stopping server waits for a sentence's end
PIECE_BYTES = 1 << 16  # a large frame is decoded bit by bit, so that it doesn't hold up the event loop
CATCH_UP_SECONDS = 180  # of audio that a resumed stream may send at once, and still be live
REPLAYED_COMMITS = 1024
MAX_WAITING_BATCHES = 64  # past this no audio is taken, so only what the scheduler already has can add more

Relay = Callable[[list[Event]], Awaitable[list[Event]]]

log = logging.getLogger(__name__)


class State(Enum):
    """A session's stage of life. It goes OPEN, ENDING, FLUSHED, or from either of the first two to ABORTED."""

    OPEN = auto()  # it takes audio
    ENDING = auto()  # it finishes the audio that it has
    FLUSHED = auto()  # all of its text was passed on
    ABORTED = auto()  # it was closed, or its stream or relay failed


class _Parting(NamedTuple):
    """A session's end, which is due once so many samples are acknowledged."""

    samples: int
    failure: BoothError


class Session:
    """One client's stream, as the event loop sees it.

    `end` asks it to finish, and `close` cuts it short. Every ending goes through `_finish`, which sends the `last`
    event and releases the stream.
    """

    def __init__(
        self, start: Start, stream: Stream, scheduler: Scheduler, priority: Priority, relay: Relay | None
    ) -> None:
        """From here on only the scheduler's thread touches `stream`. Events pass through `relay` to the client."""
        self.id = start.resume.stream_id if start.resume else secrets.token_hex(16)
        self.start = start.model_copy(update={"resume": None})
        self.source = stream.transcript.language
        self.start_seconds = stream.past.seconds
        self.outbox = Outbox()
        self.state = State.OPEN
        self.last: Done | Error | None = None
        self._scheduler = scheduler
        self._loop = asyncio.get_running_loop()
        self._decoder = PcmDecoder(start.encoding, start.sample_rate, start.channels)
        self._received = start.resume.samples * start.sample_bytes if start.resume else 0
        self._position = self._received  # it falls behind while audio is sent again
        self._commits: deque[Text] = deque()
        self._forgotten = start.resume.after if start.resume else 0  # commits up to this `seq` can't be replayed
        self._arrived: asyncio.Queue[list[Event]] = asyncio.Queue()
        self._space = asyncio.Event()
        self._finished = asyncio.Event()
        self._stall: asyncio.TimerHandle | None = None
        self._is_silent = True  # no audio is coming
        self._failure: Error | None = None  # it will take the place of `done`
        self._parting: _Parting | None = None
        head_start = CATCH_UP_SECONDS if start.resume else 0
        self._handle = scheduler.add(stream, self._deliver, priority, head_start, in_room=bool(start.room))
        self._pump = asyncio.create_task(self._pass_on(relay))

    @property
    def is_running(self) -> bool:
        return self.state in (State.OPEN, State.ENDING)

    async def feed(self, data: bytes) -> None:
        """Waits while the stream or the relay is behind, which slows the sender. Audio sent again is skipped."""
        outbox = self.outbox
        if self._stall:
            self._stall.cancel()
        self._is_silent = False
        for offset in range(0, len(data), PIECE_BYTES):
            await self.wait_for_space()
            if outbox is not self.outbox or self._failure or not self.is_running:
                return
            piece = data[offset : offset + PIECE_BYTES]
            new = piece[self._received - self._position :]
            self._position += len(piece)
            if new and self.state is State.ENDING:
                raise BadMessage("Audio came after end")
            if new:
                self._received = self._position
                self._scheduler.submit(self._handle, self._decoder.decode(new))
        self._stall = self._loop.call_later(STALL_SECONDS, self._fall_silent)

    async def command(self, command: Command) -> None:
        await self.wait_for_space()
        if self._position == self._received:
            self._submit(command)

    def retarget(self, targets: Sequence[str]) -> None:
        """Changes the target languages, after the audio that is already waiting."""
        if self.is_running:
            self._scheduler.submit(self._handle, lambda stream: stream.retarget(targets))

    def end(self, failure: BoothError | None = None) -> None:
        """The audio so far is still finished, and a `failure` then takes the place of `done`."""
        if failure and not self._failure:
            self._failure = Error.of(failure)
        if self.state is State.OPEN:
            self._submit(self._decoder.finish())
            self._submit(Stream.end)
            self.state = State.ENDING

    def end_after_sentence(self, failure: BoothError) -> None:
        """Stops once the audio so far has all its text, without a flush, which would split a sentence that the client
        goes on with elsewhere."""
        if self.state is not State.OPEN:
            return
        if self._is_silent:
            self.end(failure)
        else:
            self._parting = _Parting(self._received // self.start.sample_bytes, failure)
            self._loop.call_later(PARTING_SECONDS, self._part)

    def close(self, failure: BoothError | None = None) -> None:
        """Stops at once, and drops the text that is pending."""
        self._finish(State.ABORTED, Error.of(failure or Replaced()))

    async def commits(self) -> AsyncIterator[Text]:
        """Reads the outbox to its end, for a protocol that has no drafts."""
        while not isinstance(event := await self.outbox.get(), Done | Error):
            if isinstance(event, Text) and event.commit:
                yield event

    async def finished(self) -> None:
        await self._finished.wait()

    async def released(self) -> None:
        await asyncio.shield(asyncio.wrap_future(self._handle.released))

    def can_resume(self, start: Start, resume: Resume) -> bool:
        if self._failure or self.state is State.ABORTED or resume.after < self._forgotten:
            return False
        fields = "room", "encoding", "sample_rate", "channels"
        is_same = all(getattr(start, name) == getattr(self.start, name) for name in fields)
        return is_same and resume.samples * start.sample_bytes <= self._received

    def resume(self, resume: Resume) -> None:
        """Takes the session from the connection that had it."""
        self.outbox.put(Error.of(Replaced()))
        self.outbox = Outbox()
        self._position = resume.samples * self.start.sample_bytes
        self.replay([event for event in self._commits if event.seq > resume.after])
        if self.last:
            self.outbox.put(self.last)

    def replay(self, commits: Sequence[Text]) -> None:
        for event in commits:
            self.outbox.put(event.model_copy(update={"draft": ""}))

    def _part(self) -> None:
        if self._parting and self.state is State.OPEN:
            self.close(self._parting.failure)

    def _fall_silent(self) -> None:
        self._is_silent = True
        if self._parting:
            self.end(self._parting.failure)
        self._submit(Stream.stall)

    def _submit(self, command: Command) -> None:
        if self.state is State.OPEN:
            self._scheduler.submit(self._handle, command)

    async def wait_for_space(self) -> None:
        while self.is_running and (self._handle.full or self._arrived.qsize() >= MAX_WAITING_BATCHES):
            self._space.clear()
            await self._space.wait()

    def _deliver(self, events: list[Event]) -> None:
        def post() -> None:
            self._space.set()
            if events:
                self._arrived.put_nowait(events)

        self._loop.call_soon_threadsafe(post)

    async def _pass_on(self, relay: Relay | None) -> None:
        while self.is_running:
            events = await self._arrived.get()
            self._space.set()
            try:
                events = await relay(events) if relay else events
            except Exception as error:
                if not isinstance(error, BoothError):
                    log.exception("A stream's events could not be passed on")
                events = [Error.of(error)]
            for event in events:
                if isinstance(event, Done | Error):
                    self._finish(State.FLUSHED if isinstance(event, Done) else State.ABORTED, self._failure or event)
                    break
                self.outbox.put(event)
                if isinstance(event, Language):
                    self.source = event.language
                elif isinstance(event, Text) and event.is_lasting:
                    self._commits.append(event)
            acknowledged = max((event.samples for event in events if isinstance(event, Ack)), default=-1)
            if self._parting and acknowledged >= self._parting.samples:
                self._part()
            while len(self._commits) > REPLAYED_COMMITS:
                self._forgotten = self._commits.popleft().seq

    def _finish(self, state: State, last: Done | Error) -> None:
        if not self.is_running:
            return
        self.state = state
        self.last = last
        self.outbox.put(last)
        self._scheduler.remove(self._handle)
        self._pump.cancel()
        self._space.set()
        self._finished.set()
        if self._stall:
            self._stall.cancel()
