"""Limits on the websocket frames of a client without a key, which the routes never see singly."""

import time
from typing import Any, cast

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame

from booth.server.connections import Connection

CONTROL_FRAME_BYTES = 125  # the most, by RFC 6455, section 5.5
SMALL_FRAMES_AT_ONCE = 100
SMALL_FRAMES_PER_SECOND = 10


class LimitedProtocol(WebSocketsSansIOProtocol):
    """Uvicorn's websocket protocol. It drops a keyless client that floods it with pings, pongs or tiny fragments."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._allowance = float(SMALL_FRAMES_AT_ONCE)
        self._counted_at = time.monotonic()

    @staticmethod
    def of(scope: Any) -> LimitedProtocol:
        return cast(LimitedProtocol, Connection.of(scope).protocol)

    def refuse_long_messages(self) -> None:
        """From their header on. The limit holds for pings and for closing too, so it can't be 0."""
        self.conn.max_message_size = CONTROL_FRAME_BYTES

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if not self.transport.is_closing():
            unfinished = len(self.conn.reader.buffer) + (self.conn.current_size or 0)
            self._connection.peers.hold(self._connection, unfinished)

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        # The parser refers to itself, so its buffers would wait for the garbage collector.
        self.conn.reader.discard()
        self.frames = []

    def handle_ping(self) -> None:
        if self._allows_small_frame():
            super().handle_ping()

    def handle_pong(self, event: Frame) -> None:
        if self._allows_small_frame():
            super().handle_pong(event)

    def handle_cont(self, event: Frame) -> None:
        if len(event.data) > CONTROL_FRAME_BYTES or self._allows_small_frame():
            super().handle_cont(event)

    @property
    def _connection(self) -> Connection:
        return cast(Connection, self.transport)

    def _allows_small_frame(self) -> bool:
        if self._connection.is_trusted:
            return True
        now = time.monotonic()
        earned = (now - self._counted_at) * SMALL_FRAMES_PER_SECOND
        self._allowance = min(self._allowance + earned, SMALL_FRAMES_AT_ONCE) - 1
        self._counted_at = now
        if self._allowance < 0:
            self._connection.drop()
        return not self.transport.is_closing()
