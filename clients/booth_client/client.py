"""The client's side of `/v1/stream`."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

import websockets

from booth.errors import BoothError
from booth.protocol import DEFAULT_URL, Ack, Control, Done, Encoding, Error, Language, Latency, Ready, Text

_EVENTS: dict[str, type[Ready | Text | Ack | Done | Error]] = {
    "ready": Ready,
    "language": Language,
    "text": Text,
    "ack": Ack,
    "done": Done,
    "error": Error,
}


class ServerError(BoothError):
    """The server's `error` event, or the code `connection_failed` where there is no connection to bring one."""

    def __init__(self, message: str, code: str = "connection_failed", retry_after: int | None = None) -> None:
        super().__init__(message)
        self.code, self.retry_after = code, retry_after


def stream_url(url: str) -> str:
    """Takes `host:port` and http addresses too."""
    parts = urlsplit(url if "://" in url else f"ws://{url}")
    path = parts.path.rstrip("/").removesuffix("/v1/stream") + "/v1/stream"
    return parts._replace(scheme=parts.scheme.replace("http", "ws"), path=path).geturl()


async def _receive(socket: websockets.ClientConnection) -> Ready | Text | Ack | Done:
    while True:
        try:
            fields = json.loads(await socket.recv())
        except websockets.ConnectionClosed as error:
            raise ServerError(f"The connection closed before the stream was done: {error}") from error
        if kind := _EVENTS.get(fields.get("type")):
            event = kind.model_validate(fields)
            if isinstance(event, Error):
                raise ServerError(event.message, event.code, event.retry_after)
            return event


class Connection:
    """Send audio from one task, and iterate over the events in another. `interpret` does both."""

    def __init__(self, socket: websockets.ClientConnection, ready: Ready) -> None:
        self._socket, self.ready = socket, ready

    async def send(self, audio: bytes) -> None:
        await self._send(audio)

    async def flush(self) -> None:
        await self._send(Control(type="flush").model_dump_json())

    async def keepalive(self) -> None:
        await self._send(Control(type="keepalive").model_dump_json())

    async def end(self) -> None:
        await self._send(Control(type="end").model_dump_json())

    async def __aiter__(self) -> AsyncIterator[Text | Ack | Done]:
        """Ends after `Done`, or raises `ServerError`."""
        while True:
            event = await _receive(self._socket)
            if not isinstance(event, Ready):
                yield event
            if isinstance(event, Done):
                return

    async def interpret(self, audio: AsyncIterable[bytes]) -> AsyncGenerator[Text | Ack | Done]:
        """Sends all of `audio`, then `end`. If `audio` fails, the text so far comes before its error."""

        async def send_all() -> None:
            try:
                async for piece in audio:
                    await self.send(piece)
            finally:
                with suppress(ServerError):
                    await self.end()

        sending = asyncio.create_task(send_all())
        try:
            async for event in self:
                yield event
            await sending
        finally:
            sending.cancel()
            await asyncio.gather(sending, return_exceptions=True)

    async def _send(self, message: bytes | str) -> None:
        try:
            await self._socket.send(message)
        except websockets.ConnectionClosed as error:
            raise ServerError(f"The connection has closed: {error}") from error


@asynccontextmanager
async def connect(
    url: str = DEFAULT_URL,
    *,
    source: str,
    targets: Sequence[str] = (),
    sample_rate: int = 16_000,
    encoding: Encoding = "pcm_s16le",
    channels: int = 1,
    latency: Latency = "balanced",
) -> AsyncIterator[Connection]:
    try:
        # No pings: under backpressure their pongs wait behind the audio.
        socket = await websockets.connect(stream_url(url), ping_interval=None, compression=None)
    except (OSError, ValueError, websockets.WebSocketException) as error:
        raise ServerError(f"Can't reach a Booth server at {url}: {error}. Is `booth serve` running?") from error
    async with socket:
        audio = {"sample_rate": sample_rate, "encoding": encoding, "channels": channels}
        start = {"type": "start", "source": source, "targets": list(targets), "latency": latency, **audio}
        await socket.send(json.dumps(start))
        ready = await _receive(socket)
        if not isinstance(ready, Ready):
            raise ServerError(f"{url} answered start with {ready.type}, not ready")
        yield Connection(socket, ready)
