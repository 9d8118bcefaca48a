"""Clients' connections, and what those without a key may take of the server's places, memory and time.

A connection is a stranger until it shows a key or becomes a listener. Strangers give way to newer connections, and
listeners can't take the last places, so that a client with a key finds one.
"""

import asyncio
from collections.abc import Mapping
from typing import Any, cast

from uvicorn.protocols.http.h11_impl import H11Protocol

from booth.errors import Overloaded
from booth.server.settings import Settings
from booth.server.turns import Turns

STATE_NAME = "booth.connection"
READ_BYTES = 64 << 10
KEYLESS_READ_BYTES = 4 << 10  # in one turn
KEYLESS_HELD_BYTES = 32 << 20  # in all unfinished messages together
LISTENERS_SHARE = 0.9
SPARE_STRANGERS = 64  # a full server still has these places, to answer probes and to say that it is full


class Connections:
    """All the connections of one server, on every port."""

    def __init__(self, settings: Settings, turns: Turns) -> None:
        self.turns = turns
        self.stall_seconds = settings.stall_seconds
        self.buffer = memoryview(bytearray(READ_BYTES))  # each read is copied out at once
        self._most = settings.max_connections
        self._trusted: set[Connection] = set()
        self._listeners: set[Connection] = set()
        self._strangers: dict[Connection, None] = {}  # the oldest first
        self._held: dict[Connection, int] = {}  # likewise
        self._held_bytes = 0

    def check_place(self, connection: Connection) -> None:
        if self._free + (connection in self._trusted) <= 0:
            raise Overloaded(f"All {self._most} connections that this server allows are in use")

    def add_stranger(self, connection: Connection) -> None:
        self.remove(connection)
        self._strangers[connection] = None
        while len(self._strangers) > max(self._free, SPARE_STRANGERS):
            next(iter(self._strangers)).drop()

    def add_listener(self, connection: Connection) -> None:
        most = int(self._most * LISTENERS_SHARE)
        if len(self._listeners) >= most:
            raise Overloaded(f"The server has the {most} listeners that it allows")
        self.remove(connection)
        self._listeners.add(connection)

    def add_trusted(self, connection: Connection) -> None:
        self.remove(connection)
        self._trusted.add(connection)

    def remove(self, connection: Connection) -> None:
        self._trusted.discard(connection)
        self._listeners.discard(connection)
        self._strangers.pop(connection, None)
        self._held_bytes -= self._held.pop(connection, 0)

    def hold(self, connection: Connection, size: int) -> None:
        """Notes the size of a stranger's unfinished message. Past the limit, those that began first are dropped."""
        if connection not in self._strangers or size <= KEYLESS_READ_BYTES:
            self._held_bytes -= self._held.pop(connection, 0)
            return
        self._held_bytes += size - self._held.get(connection, 0)
        self._held[connection] = size
        while self._held_bytes > KEYLESS_HELD_BYTES:
            next(iter(self._held)).drop()

    @property
    def _free(self) -> int:
        return self._most - len(self._trusted) - len(self._listeners)


class Connection(asyncio.BufferedProtocol):
    """It stands between a transport and uvicorn's protocol, to which it is the transport.

    Until it is trusted, it reads a little at a time, and passes that on in its turn. The rest stays in the kernel.
    """

    transport: asyncio.Transport

    def __init__(self, peers: Connections, app_state: dict[str, Any], **options: Any) -> None:
        self.peers = peers
        # Uvicorn copies its state into every scope, also after an upgrade.
        self.protocol: asyncio.Protocol = H11Protocol(app_state=app_state | {STATE_NAME: self}, **options)
        self.is_trusted = False
        self.is_lost = False
        self._unread = b""
        self._keyless_bytes = 0  # its rank among the turns, so that a short message passes a flood
        self._is_paused = False  # by uvicorn
        self._requests = 0  # being served. The next may begin before the last one's handler returns.
        self._deadline: asyncio.TimerHandle | None = None

    @staticmethod
    def of(scope: Mapping[str, Any]) -> Connection:
        return cast(Connection, scope["state"][STATE_NAME])

    def trust(self) -> None:
        """Its client has shown a key, or needs none."""
        if not (self.is_trusted or self.is_lost):
            self.is_trusted = True
            self._keyless_bytes = 0
            self.peers.add_trusted(self)

    def become_listener(self) -> None:
        if not self.is_lost:
            self.peers.add_listener(self)
            self.is_trusted = False

    async def wait_for_turn(self, is_urgent: bool = False) -> None:
        """For work other than reading. It ranks as a full read, and so behind the short messages that bring keys."""
        if not (self.is_trusted or self.is_lost):
            await self.peers.turns.wait(self._keyless_bytes + (0 if is_urgent else KEYLESS_READ_BYTES))

    def begin_request(self) -> None:
        self._requests += 1
        self._cancel_deadline()

    def end_request(self) -> None:
        self._requests -= 1
        if not self._requests:
            self._expect_request()

    def drop(self) -> None:
        self.peers.remove(self)
        self.transport.abort()

    def _expect_request(self) -> None:
        """Trust ends with the request, since a proxy may send another client's on the same connection."""
        self.is_trusted = False
        if not self.is_lost:
            self._deadline = asyncio.get_running_loop().call_later(self.peers.stall_seconds, self.drop)
            self.peers.add_stranger(self)

    def _cancel_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()

    def _pass_on(self) -> None:
        data = self._unread
        self._unread = b""
        if self.transport.is_closing():
            return
        try:
            self.protocol.data_received(data)
        except Exception:
            self.drop()  # as asyncio would
            raise
        self._update_reading()

    def _update_reading(self) -> None:
        if self.transport.is_closing():
            return
        if self._is_paused or self._unread:
            self.transport.pause_reading()
        else:
            self.transport.resume_reading()

    # As the transport's protocol

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.protocol.connection_made(cast(asyncio.Transport, self))
        self._expect_request()

    def connection_lost(self, error: Exception | None) -> None:
        self.is_lost = True
        self._cancel_deadline()
        self.peers.remove(self)
        self.protocol.connection_lost(error)

    def get_buffer(self, size_hint: int) -> memoryview:
        return self.peers.buffer if self.is_trusted else self.peers.buffer[:KEYLESS_READ_BYTES]

    def buffer_updated(self, size: int) -> None:
        is_waiting = bool(self._unread)  # on Windows, data may come after a pause
        self._unread += self.peers.buffer[:size]
        if is_waiting:
            return
        if self.is_trusted:
            self._pass_on()
        else:
            self._keyless_bytes += size
            self._update_reading()
            self.peers.turns.add(self._pass_on, self._keyless_bytes)

    def pause_writing(self) -> None:
        self.protocol.pause_writing()

    def resume_writing(self) -> None:
        self.protocol.resume_writing()

    # As uvicorn's transport

    def set_protocol(self, protocol: asyncio.Protocol) -> None:
        self.protocol = protocol

    def pause_reading(self) -> None:
        self._is_paused = True
        self._update_reading()

    def resume_reading(self) -> None:
        self._is_paused = False
        self._update_reading()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.transport, name)
