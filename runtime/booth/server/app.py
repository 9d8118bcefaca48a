"""The HTTP and websocket routes."""

import asyncio
import logging
import socket
from collections.abc import Collection
from typing import Any

import uvicorn
from fastapi import FastAPI, WebSocket
from fastapi.responses import JSONResponse

from booth.engine.load import LoadGauge
from booth.engine.scheduler import Scheduler
from booth.errors import BoothError
from booth.interpreter import Interpreter
from booth.languages import language_name
from booth.recognition.recognizer import Recognizer
from booth.server.origins import is_allowed
from booth.server.stream_socket import serve_stream

MAX_MESSAGE_BYTES = 16 << 20
ROLES = ("recognizer", "translator")

log = logging.getLogger(__name__)


class Service:
    """Answers the health routes at once. Streams that open while the models load wait for them."""

    def __init__(self, interpreter: Interpreter, allowed_origins: Collection[str] = ()) -> None:
        self._interpreter, self._allowed_origins = interpreter, allowed_origins
        self._scheduler: Scheduler | None = None
        self._loaded = asyncio.Event()
        self.app = FastAPI(title="Booth", openapi_url=None)
        self.app.get("/healthz")(self._health)
        self.app.get("/readyz")(self._readiness)
        self.app.get("/v1/languages")(self._languages)
        self.app.websocket("/v1/stream")(self._stream)
        # Pongs wait behind audio under backpressure, so streams have an idle limit in place of pings.
        config = uvicorn.Config(
            self.app,
            log_level="warning",
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_ping_interval=None,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=5,
        )
        self.server = uvicorn.Server(config)

    async def serve(self, listener: socket.socket) -> None:
        serving = asyncio.create_task(self.server.serve([listener]))
        try:
            scheduler = Scheduler(self._load, LoadGauge(0.1))
            await asyncio.wrap_future(scheduler.loaded)
            self._scheduler = scheduler
            self._loaded.set()
            host, port = listener.getsockname()[:2]
            log.info("Booth is ready at http://%s:%d", f"[{host}]" if ":" in host else host, port)
            await serving
        finally:
            self.server.should_exit = True
            await serving
            if self._scheduler:
                self._scheduler.stop()

    def _load(self) -> Recognizer:
        self._interpreter.warm_up()
        for role in ROLES:
            model = self._interpreter.describe(role) | {"role": role}
            log.info("The %(role)s is %(checkpoint)s in %(precision)s, on %(device)s (%(provider)s)", model)
        return self._interpreter.recognizer

    async def _health(self) -> JSONResponse:
        alive = self._scheduler is None or self._scheduler.alive
        return JSONResponse({"status": "alive" if alive else "failed"}, 200 if alive else 503)

    async def _readiness(self) -> JSONResponse:
        if not (self._scheduler and self._scheduler.alive):
            return JSONResponse({"status": "failed" if self._scheduler else "loading"}, 503)
        return JSONResponse({"status": "ready", **{role: self._interpreter.describe(role) for role in ROLES}})

    async def _languages(self) -> dict[str, Any]:
        await self._loaded.wait()
        routes = self._interpreter.routes
        languages = [
            {"code": code, "name": language_name(code), "targets": routes.targets(code)} for code in routes.sources
        ]
        return {"languages": languages, "routes": routes.describe()}

    async def _stream(self, websocket: WebSocket) -> None:
        origin = websocket.headers.get("origin")
        if not is_allowed(origin, websocket.headers.get("host"), self._allowed_origins):
            log.warning("Refused a page from %.100r. --allow-origin admits it.", origin)
            await websocket.close()  # before accepting, this answers 403
            return
        await websocket.accept()
        await self._loaded.wait()
        assert self._scheduler
        await serve_stream(websocket, self._interpreter, self._scheduler)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise BoothError(f"Can't listen on {host}:{port}: {error.strerror}") from error
    # Connections inherit this. asyncio only sets it on sockets of its own, and without it an event can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
