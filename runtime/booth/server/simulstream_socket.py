"""simulstream's websocket, on any other path. Nothing is ever `deleted`, since only commits are sent."""

import asyncio
import json
from contextlib import suppress

from pydantic import BaseModel, TypeAdapter
from starlette.websockets import WebSocket, WebSocketDisconnect

from booth.errors import BoothError, validating
from booth.languages import language_code
from booth.protocol import Error, LanguageName, Start
from booth.server import sockets
from booth.server.messages import read_message
from booth.server.service import Service
from booth.sessions.session import Session


class _Message(BaseModel):
    sample_rate: int = 16_000
    source_lang: LanguageName | None = None
    target_lang: LanguageName | None = None
    end_of_stream: bool = False


_MESSAGE = TypeAdapter(_Message)


async def serve_simulstream(socket: WebSocket, service: Service) -> None:
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            service.access.authorize(socket, socket.query_params.get("key"))  # its client can send no header
            await service.loaded.wait()
            connection = _Connection(socket, service)
            while not (error := await connection.serve_one_stream()):
                await sockets.send(socket, json.dumps({"end_of_processing": True}))
        except BoothError as failure:
            error = Error.of(failure)
        await sockets.close(socket, error)


class _Connection:
    def __init__(self, socket: WebSocket, service: Service) -> None:
        self._socket = socket
        self._service = service
        self._said = _Message()

    async def serve_one_stream(self) -> Error | None:
        if not (audio := await self._next_audio()):
            return None
        said = self._said
        with validating():
            source = said.source_lang or self._service.default_source
            targets = [said.target_lang] if said.target_lang else []
            session = await self._service.sessions.open(
                Start(source=source, targets=targets, sample_rate=said.sample_rate)
            )
        try:
            await sockets.until_first(self._read(session, audio), self._write(session))
        finally:
            self._service.sessions.forget(session)
        return session.last if isinstance(session.last, Error) else None

    async def _next_audio(self) -> bytes | None:
        """None at the end of a stream. Settings hold from the next stream on."""
        seconds = self._service.settings.idle_seconds
        while not (isinstance(message := await sockets.receive(self._socket, seconds), bytes) and message):
            said = await read_message(_MESSAGE, message or "{}")
            fields = said.model_dump(exclude_unset=True)
            self._said = self._said.model_copy(update=fields)
            if fields.get("end_of_stream"):
                return None
        return message

    async def _read(self, session: Session, audio: bytes | None) -> None:
        try:
            while audio:
                await session.feed(audio)
                audio = await self._next_audio()
            session.end()
        except BoothError as error:
            session.end(error)
        await asyncio.Future()  # the next stream's messages wait until this one's text is out

    async def _write(self, session: Session) -> None:
        target = next(map(language_code, session.start.targets), None)
        async for event in session.commits():
            if event.language == (target or session.source):
                await sockets.send(self._socket, json.dumps({"new": event.commit, "deleted": ""}))
