"""The costliest things that a client without a key can send, as raw bytes, and a sender for a server on loopback."""

import asyncio
import json
import struct
from contextlib import suppress
from dataclasses import dataclass

from websockets.frames import Opcode

from booth.server.messages import MAX_VALUES

MIB = 1 << 20
PAUSE_SECONDS = 0.5  # before a socket that was closed connects again
PIECE_BYTES = 64 << 10


@dataclass(frozen=True)
class KeylessLoad:
    """So many sockets, each of which sends `request`, and `frames` once that is answered."""

    name: str
    sockets: int
    request: bytes
    frames: bytes = b""


def http_request(path: str, *headers: str, method: str = "GET") -> bytes:
    return "\r\n".join([f"{method} {path} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def upgrade(path: str) -> bytes:
    key = "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=="
    return http_request(path, "Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", key)


def client_frame(opcode: Opcode, data: bytes = b"", is_last: bool = True) -> bytes:
    """Its mask is zero, which leaves the data as it is."""
    first = 0x80 * is_last | opcode
    if len(data) < 126:
        return struct.pack("!BB4x", first, 0x80 | len(data)) + data
    return struct.pack("!BBQ4x", first, 0x80 | 127, len(data)) + data


def start_with_empty_words(count: int, **fields: object) -> str:
    """Each word lacks three fields, and each of those is a fault."""
    resume = {"stream_id": "a", "samples": 0, "after": 0, "history": [{"words": [{}] * count}]}
    return json.dumps({"type": "start", "source": "en", "resume": resume, **fields}, separators=(",", ":"))


def keyless_loads(live_room: str, long_room: str, language: str, crowd: int) -> list[KeylessLoad]:
    stream = upgrade("/v1/stream")
    listen = upgrade(f"/v1/rooms/{live_room}/listen?language={language}")
    replay = upgrade(f"/v1/rooms/{long_room}/listen?language={language}&after=0")
    download = http_request(f"/v1/rooms/{long_room}/transcript?language={language}&format=srt", "Connection: close")
    goodbye = client_frame(Opcode.CLOSE)
    empty_words = client_frame(Opcode.TEXT, start_with_empty_words(4 * MIB // 3 - 100).encode())
    most_fields = client_frame(Opcode.TEXT, json.dumps({f"field {n}": 0 for n in range(MAX_VALUES)}).encode())
    unfinished = client_frame(Opcode.BINARY, bytes(15 * MIB))[:-1]
    fragments = client_frame(Opcode.TEXT, is_last=False) + client_frame(Opcode.CONT, is_last=False) * 50_000
    return [
        KeylessLoad("A start of 4 MB, of empty words", 4, stream, empty_words + goodbye),
        KeylessLoad("A start with the most values that are parsed", 4, stream, most_fields + goodbye),
        KeylessLoad("An unfinished frame of 15 MiB, from a listener", 40, listen, unfinished),
        KeylessLoad("An unfinished frame of 15 MiB, before start", 40, stream, unfinished),
        KeylessLoad("Empty frames, from a listener", 4, listen, client_frame(Opcode.BINARY) * 50_000),
        KeylessLoad("Pings, from a listener", crowd, listen, client_frame(Opcode.PING) * 5000),
        KeylessLoad("Empty fragments, before start", crowd, stream, fragments),
        KeylessLoad("Half a request", crowd, http_request("/")[:-2]),
        KeylessLoad("A hundred requests in a row", crowd, http_request("/v1/languages") * 100),
        KeylessLoad("The room's QR code", crowd, http_request(f"/v1/rooms/{live_room}/qr.svg", "Connection: close")),
        KeylessLoad("Joining the room", crowd, listen),
        KeylessLoad("Replaying a ten-hour room", crowd, replay),
        KeylessLoad("Subtitles of a ten-hour room", 5, download),
    ]


async def send_once(port: int, request: bytes, frames: bytes = b"") -> bytes:
    """Returns when the server closes the connection, with the last of what it sent."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    received = b""
    try:
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            writer.write(request)
            received = await reader.readuntil(b"\r\n\r\n")
            for first in range(0, len(frames), PIECE_BYTES):
                writer.write(frames[first : first + PIECE_BYTES])
                await writer.drain()
            while piece := await reader.read(PIECE_BYTES):
                received = received[-PIECE_BYTES:] + piece
    finally:
        writer.transport.abort()
    return received


def send_for(port: int, load: KeylessLoad, seconds: float) -> int:
    """Gives the number of connections that were begun."""
    begun = 0

    async def repeat() -> None:
        nonlocal begun
        while True:
            begun += 1
            await send_once(port, load.request, load.frames)
            await asyncio.sleep(PAUSE_SECONDS)

    async def send() -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), asyncio.TaskGroup() as group:
                for _ in range(load.sockets):
                    group.create_task(repeat())

    asyncio.run(send())
    return begun
