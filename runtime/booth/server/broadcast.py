"""Writing one ready-made frame to many websockets.

An ASGI send would wake a task and frame the text anew for every listener, so listeners get at their transport.
"""

import asyncio
import json
from typing import Any

from websockets.frames import Frame, Opcode

from booth.errors import BoothError
from booth.rooms.room import Message
from booth.server.connections import Connection
from booth.server.frames import LimitedProtocol

MAX_UNSENT_BYTES = 256 << 10


def frame(message: Message) -> bytes:
    text = json.dumps(message, ensure_ascii=False, separators=(",", ":"))
    return bytes(Frame(Opcode.TEXT, text.encode()).serialize(mask=False))


class DirectSubscriber:
    """A `Subscriber` that writes to its transport. A slow one misses drafts, and a stuck one is dropped."""

    def __init__(self, scope: Any) -> None:
        self._protocol = LimitedProtocol.of(scope)
        self._transport = Connection.of(scope).transport
        self._allowed = MAX_UNSENT_BYTES
        self.dismissed: asyncio.Future[BoothError] = asyncio.get_running_loop().create_future()

    @property
    def has_gone(self) -> bool:
        return self._protocol.close_sent or self._transport.is_closing()

    def write(self, data: bytes, is_lasting: bool = True) -> None:
        if self.has_gone:
            return
        if (unsent := self._transport.get_write_buffer_size()) > self._allowed:
            self._transport.abort()
        elif is_lasting or not unsent:
            self._transport.write(data)

    def write_history(self, data: bytes) -> None:
        self._allowed = MAX_UNSENT_BYTES + len(data)
        self.write(data)

    async def drained(self) -> None:
        await self._protocol.writable.wait()

    def dismiss(self, error: BoothError) -> None:
        if not self.dismissed.done():
            self.dismissed.set_result(error)
