"""The `/v1/stream` websocket: a thin adapter from its messages to one session."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from pydantic import Field, TypeAdapter
from starlette.websockets import WebSocket, WebSocketDisconnect

from booth.errors import BadMessage, BoothError, CannotResume
from booth.languages import language_code
from booth.pipeline.stream import Past, Stream
from booth.protocol import KEEPALIVE_SECONDS, Control, Done, Error, Ready, Start, recent_commits
from booth.server import sockets
from booth.server.access import Access
from booth.server.messages import read_credentials, read_message
from booth.server.service import Service
from booth.server.settings import START_SECONDS
from booth.sessions.session import Session, State

GOODBYES = 1000, 1001  # the close codes of a client that won't be back

_MESSAGE: TypeAdapter[Start | Control] = TypeAdapter(Annotated[Start | Control, Field(discriminator="type")])


async def _receive(socket: WebSocket, seconds: float | None) -> bytes | Start | Control:
    message = await sockets.receive(socket, seconds)
    return message if isinstance(message, bytes) else await read_message(_MESSAGE, message)


async def _authorized_start(socket: WebSocket, access: Access) -> Start:
    text = await sockets.receive(socket, START_SECONDS)
    if isinstance(text, bytes):
        raise BadMessage("The first message must be start, not audio")
    access.authorize(socket, **read_credentials(text))
    start = await read_message(_MESSAGE, text)
    if not isinstance(start, Start):
        raise BadMessage(f"The first message must be start, not {start.type}")
    # A room needs its key even on loopback.
    access.authorize(socket, start.key, start.room, always=start.room is not None)
    return start


async def serve_stream(socket: WebSocket, service: Service) -> None:
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            start = await _authorized_start(socket, service.access)
            await service.loaded.wait()
            session = await (service.floor.enter(start) if start.room is not None else _open(start, service))
        except BoothError as error:
            await sockets.close(socket, Error.of(error))
        else:
            await _Connection(socket, session, service).run()


async def _open(start: Start, service: Service) -> Session:
    sessions = service.sessions
    resume = start.resume
    if not resume:
        return await sessions.open(start)
    if (session := sessions.find(resume.stream_id)) and not session.start.room and session.can_resume(start, resume):
        session.resume(resume)
        return session
    if resume.history is None or (session and session.start.room):
        raise CannotResume("The server no longer has this stream. Send its history too, or start a new one.")
    if session:
        sessions.forget(session)
        await session.released()
    return await sessions.open(start, Past(recent_commits(resume.history), seq=resume.after, samples=resume.samples))


class _Connection:
    def __init__(self, socket: WebSocket, session: Session, service: Service) -> None:
        self._socket = socket
        self._session = session
        self._outbox = session.outbox
        self._sessions = service.sessions
        self._idle_seconds = None if session.start.room else service.settings.idle_seconds  # a talk may be paused

    async def run(self) -> None:
        session = self._session
        self._sessions.unpark(session)
        leave: Callable[[Session], None] = self._sessions.forget
        try:
            await sockets.until_first(self._read(), self._write())
        except WebSocketDisconnect as disconnect:
            leave = self._sessions.abandon if disconnect.code in GOODBYES else self._sessions.park
        finally:
            if session.outbox is self._outbox:
                leave(session)

    async def _write(self) -> None:
        session = self._session
        targets = [code for code in dict.fromkeys(map(language_code, session.start.targets)) if code != session.source]
        ready = Ready(stream_id=session.id, source=session.source, targets=targets, start=session.start_seconds)
        await sockets.send(self._socket, ready.model_dump_json())
        while True:
            try:
                async with asyncio.timeout(KEEPALIVE_SECONDS):
                    event = await self._outbox.get()
            except TimeoutError:
                await sockets.send(self._socket, Control(type="keepalive").model_dump_json())
                continue
            if not isinstance(event, Error):
                await sockets.send(self._socket, event.model_dump_json(exclude_none=True))
            if isinstance(event, Done | Error):
                return await sockets.close(self._socket, event if isinstance(event, Error) else None)

    async def _read(self) -> None:
        """After a client's mistake, the audio before it is still finished, and the error takes the place of `done`."""
        session = self._session
        while True:
            try:
                message = await _receive(self._socket, self._idle_seconds if session.state is State.OPEN else None)
                if session.outbox is self._outbox:
                    await self._handle(message)
            except BoothError as error:
                if session.outbox is self._outbox:
                    session.end(error)

    async def _handle(self, message: bytes | Start | Control) -> None:
        if isinstance(message, bytes):
            await self._session.feed(message)
        elif isinstance(message, Start):
            raise BadMessage("The stream has already started")
        elif message.type == "flush":
            await self._session.command(Stream.flush)
        elif message.type == "end":
            self._session.end()
