"""What every request passes first: the checks on its site, and the limits on connections and bodies."""

import asyncio
import logging
import re
from contextlib import suppress

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from booth.errors import BoothError, Forbidden, IdleTimeout, TooLarge, Unauthorized
from booth.protocol import Error
from booth.scheduling import metrics
from booth.server.access import Access
from booth.server.connections import Connection
from booth.server.settings import MAX_JSON_BYTES, Settings

PROBES = "/healthz", "/readyz"
PIECE_BYTES = 64 << 10

_ROOM_PATH = re.compile("/v1/rooms/([^/]+)")

log = logging.getLogger(__name__)


def error_response(error: Error) -> JSONResponse:
    """In the shape that OpenAI's clients read too."""
    metrics.REFUSALS.labels(error.code).inc()
    headers = {"Retry-After": str(error.retry_after)} if error.retry_after else {}
    headers |= {"WWW-Authenticate": "Bearer"} if error.code == Unauthorized.code else {}
    return JSONResponse(
        {"error": {"code": error.code, "type": error.code, "message": error.message}}, error.status, headers
    )


class Guard:
    """ASGI middleware that refuses other sites, large or stalled bodies, and connections past the limit."""

    def __init__(self, app: ASGIApp, access: Access, settings: Settings) -> None:
        self._app = app
        self._access = access
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = Connection.of(scope)
        connection.begin_request()
        try:
            self._notice_key(HTTPConnection(scope))
            if scope["type"] == "websocket":
                await self._serve(scope, receive, send)
                return
            await connection.wait_for_turn(is_urgent=scope["path"] in PROBES)  # one read may bring a hundred requests
            if connection.is_trusted or not connection.is_lost:
                exchange = _Exchange(connection, receive, send, self._most_body_bytes(scope))
                await self._serve(scope, exchange.receive, exchange.send)
        finally:
            # A speaker may still be sending, and may read the last events long after they were written.
            if scope["type"] == "http" or not connection.is_trusted:
                connection.end_request()

    def _notice_key(self, request: HTTPConnection) -> None:
        """So that its client waits for no turn. Each route still checks for the key that it needs."""
        in_path = _ROOM_PATH.match(request.scope["path"])
        with suppress(Unauthorized):
            self._access.authorize(request, room=in_path[1] if in_path else request.query_params.get("room"))

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] != "http" or scope["path"] not in PROBES:
                self._check(HTTPConnection(scope))
        except BoothError as error:
            if isinstance(error, Forbidden):
                log.warning("%s", error)
            await error_response(Error.of(error))(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _check(self, request: HTTPConnection) -> None:
        self._access.check_site(request)
        _check_size(int(request.headers.get("content-length", 0)), self._most_body_bytes(request.scope))
        connection = Connection.of(request.scope)
        connection.peers.check_place(connection)

    def _most_body_bytes(self, scope: Scope) -> int:
        return self._settings.max_upload_mb << 20 if scope["path"].startswith("/v1/audio/") else MAX_JSON_BYTES


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise TooLarge(f"A request's body may have {most >> 20} MiB at most")


class _Exchange:
    """One HTTP request and its response, neither of which may stall."""

    def __init__(self, connection: Connection, receive: Receive, send: Send, most_bytes: int) -> None:
        self._connection = connection
        self._receive = receive
        self._send = send
        self._most_bytes = most_bytes
        self._stall_seconds = connection.peers.stall_seconds
        self._received_bytes = 0
        self._has_more_body = True

    async def receive(self) -> Message:
        try:
            # After the body only the disconnection comes, however long the answer takes.
            async with asyncio.timeout(self._stall_seconds if self._has_more_body else None):
                message = await self._receive()
        except TimeoutError:
            raise IdleTimeout(f"No more of the request's body came for {self._stall_seconds:g} s") from None
        self._has_more_body = message.get("more_body", False)
        self._received_bytes += len(message.get("body", b""))
        _check_size(self._received_bytes, self._most_bytes)
        return message

    async def send(self, message: Message) -> None:
        """A long body goes in pieces, or the transport would keep a copy of it for each client that doesn't read."""
        body = message.get("body", b"")
        *starts, last = range(0, len(body) or 1, PIECE_BYTES)
        for start in starts:
            await self._send_or_drop({**message, "body": body[start : start + PIECE_BYTES], "more_body": True})
            await self._connection.wait_for_turn()
        await self._send_or_drop({**message, "body": body[last:]} if starts else message)

    async def _send_or_drop(self, message: Message) -> None:
        deadline = asyncio.get_running_loop().call_later(self._stall_seconds, self._connection.drop)
        try:
            await self._send(message)
        finally:
            deadline.cancel()
