"""OpenAI's translation websocket, `/v1/realtime/translations`. It gives text, and no audio."""

import asyncio
import base64
import json
import secrets
import time
from contextlib import suppress
from typing import Any

from pydantic import AliasPath, BaseModel, Field, TypeAdapter
from starlette.websockets import WebSocket, WebSocketDisconnect

from booth.errors import BadMessage, BoothError, TooLarge, UnsupportedLanguage
from booth.languages import ENGLISH, language_code
from booth.protocol import Error, LanguageName, Start
from booth.server import sockets
from booth.server.messages import read_message
from booth.server.service import Service
from booth.server.settings import MAX_MESSAGE_BYTES
from booth.sessions.session import Session, State

SAMPLE_RATE = 24_000
LIFETIME_SECONDS = 365 * 24 * 3600  # the protocol needs an expiry, and a session has none


class _Transcription(BaseModel):
    model: str = Field(default="booth", max_length=200)


class _Event(BaseModel):
    type: str = Field(max_length=100)
    event_id: str | None = Field(default=None, max_length=512)
    audio: str = ""
    language: LanguageName | None = Field(
        default=None, validation_alias=AliasPath("session", "audio", "output", "language")
    )
    transcription: _Transcription | None = Field(
        default=None, validation_alias=AliasPath("session", "audio", "input", "transcription")
    )


_EVENT = TypeAdapter(_Event)


def _event(kind: str, **fields: Any) -> str:
    return json.dumps({"type": kind, "event_id": f"event_{secrets.token_hex(10)}", **fields})


def _error_event(error: Error, event_id: str | None = None) -> str:
    kind = "server_error" if error.retry_after or error.code == BoothError.code else "invalid_request_error"
    return _event("error", error={"type": kind, "code": error.code, "message": error.message, "event_id": event_id})


async def serve_openai(socket: WebSocket, service: Service) -> None:
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            service.access.authorize(socket)
            await service.loaded.wait()
            error = await _Connection(socket, service).run()
        except BoothError as failure:
            error = Error.of(failure)
        if not error:
            await sockets.send(socket, _event("session.closed"))
        await sockets.close(socket, error, _error_event(error) if error else None)


class _Connection:
    """The stream opens at the first audio, by when the client has named its language."""

    def __init__(self, socket: WebSocket, service: Service) -> None:
        self._socket = socket
        self._service = service
        self._source = service.interpreter.routes.spoken(socket.query_params.get("source", service.default_source)[:64])
        self._target = ENGLISH
        self._id = f"sess_{secrets.token_hex(10)}"
        self._transcription: _Transcription | None = None
        self._session: Session | None = None
        self._opened = asyncio.Event()

    async def run(self) -> Error | None:
        await self._describe("session.created")
        try:
            await sockets.until_first(self._read(), self._write())
        finally:
            if self._session:
                self._service.sessions.forget(self._session)
        return self._session.last if self._session and isinstance(self._session.last, Error) else None

    async def _describe(self, kind: str) -> None:
        transcription = self._transcription and self._transcription.model_dump()
        session = {
            "id": self._id,
            "type": "translation",
            "model": self._socket.query_params.get("model", "booth"),
            "expires_at": int(time.time()) + LIFETIME_SECONDS,
            "audio": {"input": {"transcription": transcription}, "output": {"language": self._target}},
        }
        await sockets.send(self._socket, _event(kind, session=session))

    async def _read(self) -> None:
        """A bad event gets an error, and the session goes on."""
        while True:
            event = None
            is_ending = self._session and self._session.state is not State.OPEN
            try:
                seconds = None if is_ending else self._service.settings.idle_seconds
                event = await read_message(_EVENT, await sockets.receive(self._socket, seconds, MAX_MESSAGE_BYTES))
                if event.type == "session.close" and not self._session:
                    return
                await self._handle(event)
            except (BadMessage, TooLarge, UnsupportedLanguage) as error:
                await sockets.send(self._socket, _error_event(Error.of(error), event.event_id if event else None))
            except BoothError as error:
                if not self._session:
                    raise
                self._session.end(error)

    async def _handle(self, event: _Event) -> None:
        if event.type == "session.update":
            await self._update(event)
        elif event.type == "session.input_audio_buffer.append":
            try:
                audio = base64.b64decode(event.audio, validate=True)
            except ValueError as error:
                raise BadMessage("audio is not base64") from error
            if not self._session:
                start = Start(source=self._source, targets=[self._target], sample_rate=SAMPLE_RATE)
                self._session = await self._service.sessions.open(start)
                self._opened.set()
            await self._session.feed(audio)
        elif event.type == "session.close" and self._session:
            self._session.end()
        else:
            raise BadMessage(f"The event {event.type} is not supported")

    async def _update(self, event: _Event) -> None:
        if event.language and language_code(event.language) != self._target:
            self._service.interpreter.routes.choose(self._source, [event.language])
            self._target = language_code(event.language)
            if self._session:
                await self._session.wait_for_space()
                self._session.retarget([self._target])
        if "transcription" in event.model_fields_set:
            self._transcription = event.transcription
        await self._describe("session.updated")

    async def _write(self) -> None:
        await self._opened.wait()
        session = self._session
        assert session
        async for event in session.commits():
            is_input = self._transcription is not None and event.language == session.source
            for side in ["input"] * is_input + ["output"] * (event.language == self._target):
                kind = f"session.{side}_transcript.delta"
                await sockets.send(self._socket, _event(kind, delta=event.commit, elapsed_ms=round(event.end * 1000)))
