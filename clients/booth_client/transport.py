"""Reaching a server, and trying again after a drop."""

import asyncio
import json
import random
import ssl
import time
from typing import Any
from urllib.parse import urlsplit

import websockets

from booth.errors import BoothError
from booth.protocol import KEEPALIVE_SECONDS

DROPPED = "connection_failed"
PASSING = DROPPED, "unavailable", "overloaded"  # what a resuming client waits out
RETRY_SECONDS = 120.0
SILENCE_SECONDS = 4 * KEEPALIVE_SECONDS


class ServerError(BoothError):
    """The server's `error` event, or the code `connection_failed` where there is no connection to bring one."""

    def __init__(self, message: str, code: str = DROPPED, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.code, self.retry_after = code, retry_after


def socket_url(url: str, route: str = "/v1/stream") -> str:
    """Takes `host:port` and http addresses too."""
    parts = urlsplit(url if "://" in url else f"ws://{url}")
    path = parts.path.rstrip("/").removesuffix("/v1/stream") + route
    return parts._replace(scheme=parts.scheme.replace("http", "ws"), path=path, fragment="").geturl()


async def dial(url: str, route: str, tls: ssl.SSLContext | None) -> websockets.ClientConnection:
    try:
        # No pings: under backpressure their pongs wait behind the audio.
        options: dict[str, Any] = {"ping_interval": None, "compression": None, "close_timeout": 2}
        if tls:
            options["ssl"] = tls
        return await websockets.connect(socket_url(url, route), **options)
    except websockets.InvalidStatus as error:
        if error.response.headers.get("Content-Type") == "application/json":
            refusal = json.loads(error.response.body).get("error", {})
            raise ServerError(refusal.get("message", str(error)), refusal.get("code", DROPPED)) from error
        raise ServerError(f"{url} refused the connection: {error}") from error
    except (OSError, ValueError, websockets.WebSocketException) as error:
        raise ServerError(f"Can't reach a Booth server at {url}: {error}. Is `booth serve` running?") from error


async def receive(socket: websockets.ClientConnection, seconds: float | None = SILENCE_SECONDS) -> dict[str, Any]:
    try:
        async with asyncio.timeout(seconds):
            fields: dict[str, Any] = json.loads(await socket.recv())
    except (websockets.ConnectionClosed, TimeoutError) as error:
        raise ServerError(
            f"The connection closed before the stream was done: {str(error) or 'it fell silent'}"
        ) from error
    if fields.get("type") == "error":
        raise ServerError(fields["message"], fields["code"], fields.get("retry_after"))
    return fields


class Patience:
    """How long to go on trying after a drop."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._since: float | None = None

    def renew(self) -> None:
        self._since = None

    async def wait_out(self, error: ServerError) -> None:
        self._since = self._since or time.monotonic()
        if error.code not in PASSING or (waited := time.monotonic() - self._since) >= self._seconds:
            raise error
        await asyncio.sleep(min(0.1 + waited / 4, 2) * random.uniform(0.5, 1.5))
