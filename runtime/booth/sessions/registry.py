"""Which streams the server takes on, and how long it keeps those whose connection dropped."""

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from booth.errors import IdleTimeout, Overloaded, Unavailable
from booth.interpreter import Interpreter
from booth.pipeline.stream import NO_PAST, Past, Stream
from booth.protocol import Latency, Start
from booth.scheduling.pacing import Priority
from booth.scheduling.scheduler import Scheduler
from booth.sessions.session import Relay, Session, State

PARKED_SECONDS = 60.0  # for which a dropped stream waits for its client
MAX_RECORDINGS = 64  # streams that are not live add nothing to the load, but take memory
STRETCH_FRAMES = 192  # 15 s of a recording, for which live streams wait

log = logging.getLogger(__name__)


class SessionRegistry:
    """The server's sessions: it admits them, keeps dropped ones for a while, and drains them at shutdown."""

    def __init__(self, interpreter: Interpreter, scheduler: Scheduler) -> None:
        self.interpreter = interpreter
        self.scheduler = scheduler
        self.is_draining = False
        self._sessions: dict[str, Session] = {}
        self._recordings: set[Session] = set()
        self._parked: dict[Session, asyncio.TimerHandle] = {}
        self._openers = ThreadPoolExecutor(32, "booth-opener")  # some wait for a model, and others needn't

    def find(self, stream_id: str) -> Session | None:
        return self._sessions.get(stream_id)

    async def open(
        self,
        start: Start,
        past: Past = NO_PAST,
        relay: Relay | None = None,
        takes_over: bool = False,
        stream_id: str | None = None,
    ) -> Session:
        """A live stream. One that `takes_over` gets the place of another, whatever the load."""
        stream = await self._admitted_stream(start, past, takes_over)
        session = Session(start, stream, self.scheduler, Priority.LIVE, relay)
        session.id = stream_id or session.id
        if replaced := self._sessions.get(session.id):
            self.forget(replaced)
        self._sessions[session.id] = session
        log.info("A stream opened", extra={"source": session.source, "streams": len(self._sessions)})
        return session

    async def open_recording(self, start: Start, past: Past = NO_PAST, relay: Relay | None = None) -> Session:
        """It works in whole sentences, in the time that live streams leave."""
        stream = await self._stream(start, past, latency=None)
        priority = Priority.LIVE if relay else Priority.UPLOAD  # a room waits for its last sentence
        session = Session(start, stream, self.scheduler, priority, relay)
        self._recordings.add(session)
        return session

    def park(self, session: Session) -> None:
        if self._sessions.get(session.id) is session:
            self._parked[session] = asyncio.get_running_loop().call_later(PARKED_SECONDS, self.abandon, session)

    def unpark(self, session: Session) -> None:
        if timer := self._parked.pop(session, None):
            timer.cancel()

    def abandon(self, session: Session) -> None:
        """Its client has gone for good. A room still gets the words that were pending."""
        if session.start.room:
            self._remove(session)
            session.end(IdleTimeout("The speaker has left"))
        else:
            self.forget(session)

    def forget(self, session: Session) -> None:
        self._remove(session)
        session.close()

    async def drain(self) -> None:
        """Live streams go on to the end of their open sentence."""
        self.is_draining = True
        stopping = Unavailable("The server is stopping")
        for session in self._recordings:
            if session.state is State.OPEN:
                session.end(stopping)
        for session in self._sessions.values():
            session.end_after_sentence(stopping)
        for session in [*self._sessions.values(), *self._recordings]:
            await session.finished()

    def _remove(self, session: Session) -> None:
        self.unpark(session)
        self._recordings.discard(session)
        if self._sessions.get(session.id) is session:
            del self._sessions[session.id]

    def _admit(self, start: Start, models: Sequence[str], takes_over: bool) -> None:
        if self.is_draining:
            raise Unavailable("The server is stopping")
        if takes_over or not self.scheduler.follows_load:
            return
        if not self.scheduler.admits(models, in_room=bool(start.room)):
            raise Overloaded("The server carries as many live streams as it can keep up with")
        if self.scheduler.count(is_live=False) >= MAX_RECORDINGS:
            raise Overloaded(f"The server is working on {MAX_RECORDINGS} recordings")

    async def _admitted_stream(self, start: Start, past: Past, takes_over: bool) -> Stream:
        while True:
            try:
                self._admit(start, [], takes_over)  # before any model is loaded for it
                stream = await self._stream(start, past, latency=start.latency)
                try:
                    self._admit(start, stream.models, takes_over)
                except Exception:
                    stream.close()
                    raise
                return stream
            except Overloaded:  # a dropped stream outside a room gives way, since its client has all that it needs
                if not (parked := next((each for each in self._parked if not each.start.room), None)):
                    raise
                self.forget(parked)
                await parked.released()

    async def _stream(self, start: Start, past: Past, latency: Latency | None) -> Stream:
        opening = partial(
            self.interpreter.open,
            start.source,
            start.targets,
            latency=latency,
            client_rate=start.sample_rate,
            glossary=start.glossary,
            past=past,
            in_room=bool(start.room),
            stretch_frames=STRETCH_FRAMES if self._sessions and not latency else None,
        )
        return await asyncio.get_running_loop().run_in_executor(self._openers, opening)
