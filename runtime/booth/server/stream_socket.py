"""The `/v1/stream` websocket: a thin adapter from its messages to one stream."""

import asyncio
import uuid
from contextlib import suppress
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError
from starlette.websockets import WebSocket, WebSocketDisconnect

from booth.audio.pcm import PcmDecoder
from booth.engine.scheduler import Command, Scheduler
from booth.errors import BadMessage, BoothError, IdleTimeout, explain
from booth.interpreter import Interpreter
from booth.protocol import Control, Done, Error, Event, Ready, Start
from booth.server.outbox import Outbox
from booth.stream import Stream

STALL_SECONDS = 2.0
IDLE_SECONDS = 600.0
START_SECONDS = 30.0
PIECE_BYTES = 1 << 16  # a large frame is decoded bit by bit, so that it doesn't hold up the event loop
CLOSE_CODES = {"overloaded": 1013, "internal_error": 1011}

_MESSAGE: TypeAdapter[Start | Control] = TypeAdapter(Annotated[Start | Control, Field(discriminator="type")])


def _error_event(error: BoothError) -> Error:
    return Error(code=error.code, message=str(error), retry_after=error.retry_after)


async def _receive(socket: WebSocket) -> bytes | Start | Control:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    if message.get("text") is None:
        return bytes(message["bytes"])
    try:
        return _MESSAGE.validate_json(message["text"])
    except ValidationError as error:
        raise BadMessage(explain(error)) from error


async def _send(socket: WebSocket, event: Event) -> None:
    try:
        await socket.send_text(event.model_dump_json(exclude_none=True))
        if isinstance(event, Done | Error):
            await socket.close(CLOSE_CODES.get(event.code, 1008) if isinstance(event, Error) else 1000)
    except RuntimeError as error:  # how the ASGI server says that the client has gone
        raise WebSocketDisconnect from error


async def serve_stream(socket: WebSocket, interpreter: Interpreter, scheduler: Scheduler) -> None:
    with suppress(WebSocketDisconnect):
        try:
            start = await _receive_start(socket)
            stream = await asyncio.to_thread(
                interpreter.open, start.source, start.targets, start.latency, start.sample_rate, start.glossary
            )
        except BoothError as error:
            await _send(socket, _error_event(error))
        else:
            await _Connection(socket, start, stream, scheduler).run()


async def _receive_start(socket: WebSocket) -> Start:
    try:
        message = await asyncio.wait_for(_receive(socket), START_SECONDS)
    except TimeoutError:
        raise IdleTimeout(f"No start message came within {START_SECONDS:.0f} s") from None
    if not isinstance(message, Start):
        raise BadMessage(f"The first message must be start, not {getattr(message, 'type', 'audio')}")
    return message


class _Connection:
    def __init__(self, socket: WebSocket, start: Start, stream: Stream, scheduler: Scheduler) -> None:
        self._socket, self._scheduler = socket, scheduler
        self._decoder = PcmDecoder(start.encoding, start.sample_rate, start.channels)
        self._outbox = Outbox()
        targets = [translation.language for translation in stream.translations]
        self._outbox.put(Ready(stream_id=uuid.uuid4().hex, source=stream.transcript.language, targets=targets))
        self._room = asyncio.Event()
        self._failure: Error | None = None
        self._loop = asyncio.get_running_loop()
        self._handle = scheduler.add(stream, self._deliver)

    async def run(self) -> None:
        tasks = [asyncio.create_task(self._read()), asyncio.create_task(self._write())]
        try:
            finished, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            await asyncio.gather(*finished)
        finally:
            self._scheduler.remove(self._handle)
            for task in tasks:
                task.cancel()

    def _deliver(self, events: list[Event]) -> None:
        def post() -> None:
            self._room.set()
            for event in events:
                self._outbox.put(event)

        self._loop.call_soon_threadsafe(post)

    async def _write(self) -> None:
        while not isinstance(event := await self._outbox.get(), Done | Error):
            await _send(self._socket, event)
        await _send(self._socket, self._failure or event)

    async def _read(self) -> None:
        """After a client's mistake, the audio before it is still finished, and the error takes the place of `done`."""
        try:
            await self._read_until_end()
        except BoothError as error:
            self._failure = _error_event(error)
        await self._submit(self._decoder.finish())
        await self._submit(Stream.end)
        while (message := await self._socket.receive())["type"] != "websocket.disconnect":
            if message.get("bytes") and not self._failure:
                self._failure = _error_event(BadMessage("Audio came after end"))

    async def _read_until_end(self) -> None:
        stalls_at = None
        while True:
            try:
                async with asyncio.timeout_at(stalls_at or self._loop.time() + IDLE_SECONDS):
                    message = await _receive(self._socket)
            except TimeoutError:
                if not stalls_at:
                    raise IdleTimeout(
                        f"Nothing came for {IDLE_SECONDS:.0f} s. Send keepalive to wait longer."
                    ) from None
                stalls_at = None
                await self._submit(Stream.stall)
                continue
            if isinstance(message, bytes):
                for offset in range(0, len(message), PIECE_BYTES):
                    await self._submit(self._decoder.decode(message[offset : offset + PIECE_BYTES]))
                    stalls_at = self._loop.time() + STALL_SECONDS
            elif isinstance(message, Start):
                raise BadMessage("The stream has already started")
            elif message.type == "flush":
                await self._submit(Stream.flush)
            elif message.type == "end":
                return

    async def _submit(self, command: Command) -> None:
        while self._handle.full:  # the socket goes unread meanwhile, which slows the sender
            self._room.clear()
            await self._room.wait()
        self._scheduler.submit(self._handle, command)
