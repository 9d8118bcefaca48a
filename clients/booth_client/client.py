"""The client's side of `/v1/stream`. It resumes by itself after a drop or a server's restart."""

import asyncio
import json
import os
import ssl
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any

import websockets

from booth.protocol import (
    DEFAULT_URL,
    SAMPLE_BYTES,
    Ack,
    Control,
    Done,
    Encoding,
    GlossaryTable,
    Language,
    Latency,
    Notice,
    Ready,
    Text,
    recent_commits,
)
from booth_client.transport import RETRY_SECONDS, Patience, ServerError, dial, receive
from booth_client.unacknowledged import Unacknowledged

MAX_UNSENT_BYTES = 64 << 20  # while there is no connection. Past it, `send` waits.

Received = Text | Ack | Language | Notice | Done

_EVENTS: dict[str, type[Received]] = {"text": Text, "ack": Ack, "language": Language, "warning": Notice, "done": Done}


class Connection:
    """Send audio from one task, and iterate over the events in another. `interpret` does both."""

    ready: Ready

    def __init__(self, url: str, start: dict[str, Any], tls: ssl.SSLContext | None, retry_seconds: float) -> None:
        self._url, self._start, self._tls, self._patience = url, start, tls, Patience(retry_seconds)
        self._kept = Unacknowledged(SAMPLE_BYTES.get(start["encoding"], 1) * start["channels"])
        self._history: list[Text] = []
        self._seq = 0
        self._events: asyncio.Queue[Received | Exception] = asyncio.Queue()
        self._socket: websockets.ClientConnection | None = None
        self._changed = asyncio.Condition()
        self._is_over = False

    async def send(self, audio: bytes) -> None:
        await self._send(audio)

    async def flush(self) -> None:
        await self._send(Control(type="flush").model_dump_json())

    async def keepalive(self) -> None:
        if self._socket:
            with suppress(websockets.ConnectionClosed):
                await self._socket.send(Control(type="keepalive").model_dump_json())

    async def end(self) -> None:
        await self._send(Control(type="end").model_dump_json())

    async def __aiter__(self) -> AsyncIterator[Received]:
        """Ends after `Done`, or raises `ServerError`."""
        while True:
            if isinstance(event := await self._events.get(), Exception):
                raise event
            yield event
            if isinstance(event, Done):
                return

    async def interpret(self, audio: AsyncIterable[bytes]) -> AsyncGenerator[Received]:
        """Sends all of `audio`, then `end`. If `audio` fails, the text so far comes before its error."""

        async def send_all() -> None:
            try:
                async for piece in audio:
                    await self.send(piece)
            finally:
                self._kept.add(Control(type="end").model_dump_json())
                await self._notify()

        sending = asyncio.create_task(send_all())
        try:
            async for event in self:
                yield event
            await sending
        finally:
            sending.cancel()
            await asyncio.gather(sending, return_exceptions=True)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Connection]:
        self.ready = await self._open(self._start)
        running = asyncio.create_task(self._run())
        try:
            yield self
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
            if self._socket:
                await self._socket.close()

    async def _send(self, message: bytes | str) -> None:
        def may_go_on() -> bool:
            return self._is_over or self._kept.is_sent or (not self._socket and len(self._kept) < MAX_UNSENT_BYTES)

        if self._is_over:
            raise ServerError("The connection has closed")
        self._kept.add(message)
        async with self._changed:
            self._changed.notify_all()
            await self._changed.wait_for(may_go_on)

    async def _notify(self) -> None:
        async with self._changed:
            self._changed.notify_all()

    async def _open(self, start: dict[str, Any]) -> Ready:
        socket = await dial(self._url, "/v1/stream", self._tls)
        try:
            with suppress(websockets.ConnectionClosed):
                await socket.send(json.dumps(start))
            if (fields := await receive(socket, None if start is self._start else RETRY_SECONDS / 2)).get(
                "type"
            ) != "ready":
                raise ServerError(f"{self._url} answered start with {fields.get('type')}, not ready")
        except BaseException:
            socket.transport.abort()
            raise
        self._socket = socket
        return Ready.model_validate(fields)

    async def _run(self) -> None:
        try:
            while True:
                try:
                    if not self._socket:
                        resume = {"stream_id": self.ready.stream_id, "samples": self._kept.rewind(), "after": self._seq}
                        history = [] if "room" in self._start else [event.model_dump() for event in self._history]
                        await self._open(self._start | {"resume": resume | {"history": history}})
                    return await self._exchange()
                except ServerError as error:
                    if self._socket:
                        self._socket.transport.abort()  # a closing handshake would give the stream up
                    self._socket = None
                    await self._notify()
                    await self._patience.wait_out(error)
        except Exception as error:
            self._events.put_nowait(error)
        finally:
            self._is_over = True
            await self._notify()

    async def _exchange(self) -> None:
        assert self._socket
        writing = asyncio.create_task(self._write(self._socket))
        try:
            while True:
                fields = await receive(self._socket)
                self._patience.renew()
                if kind := _EVENTS.get(fields.get("type", "")):
                    self._note(event := kind.model_validate(fields))
                    self._events.put_nowait(event)
                    if isinstance(event, Done):
                        return
        finally:
            writing.cancel()

    async def _write(self, socket: websockets.ClientConnection) -> None:
        with suppress(websockets.ConnectionClosed):
            while True:
                async with self._changed:
                    self._changed.notify_all()
                    await self._changed.wait_for(lambda: not self._kept.is_sent)
                await socket.send(self._kept.take())

    def _note(self, event: Received) -> None:
        if isinstance(event, Ack):
            self._kept.acknowledge(event.samples)
        elif isinstance(event, Language):
            self._start = self._start | {"source": event.language}
        elif isinstance(event, Text):
            self._seq = event.seq
            self._history.append(event)
            if event.final or not event.is_lasting:
                self._history = recent_commits(self._history) if event.final else self._history[:-1]


def connect(
    url: str = DEFAULT_URL,
    *,
    source: str,
    targets: Sequence[str] = (),
    sample_rate: int = 16_000,
    encoding: Encoding = "pcm_s16le",
    channels: int = 1,
    latency: Latency = "balanced",
    glossary: GlossaryTable | None = None,
    room: str | None = None,
    key: str | None = None,
    tls: ssl.SSLContext | None = None,
    retry_seconds: float = RETRY_SECONDS,
) -> AbstractAsyncContextManager[Connection]:
    """After a drop it tries to resume for `retry_seconds`. The key defaults to `BOOTH_KEY`."""
    audio = {"sample_rate": sample_rate, "encoding": encoding, "channels": channels}
    optional = {"glossary": glossary, "room": room, "key": key or os.environ.get("BOOTH_KEY")}
    start = {"type": "start", "source": source, "targets": list(targets), "latency": latency, **audio}
    return Connection(
        url, start | {name: value for name, value in optional.items() if value}, tls, retry_seconds
    ).opened()
