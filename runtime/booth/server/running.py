"""Runs the service on its ports until a signal stops it."""

import asyncio
import logging
import signal
import socket
import ssl
import sys
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import uvicorn
from starlette.types import ASGIApp

from booth.errors import BadFile, BoothError
from booth.interpreter import Interpreter
from booth.server.access import kept_key
from booth.server.app import build_app
from booth.server.connections import Connection, Connections
from booth.server.frames import LimitedProtocol
from booth.server.links import own_url
from booth.server.network import BACKLOG, listen, local_certificate, raise_file_limit
from booth.server.service import Service
from booth.server.settings import MAX_MESSAGE_BYTES, Settings
from booth.server.turns import Turns

ACCEPTED_AT_ONCE = 16
SWITCH_SECONDS = 0.0005  # that the scheduler may wait for the GIL, after each of a step's dozens of graphs
OTHER_FILES = 256  # for the models, the store, uploads, and the connections that a full server refuses

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()  # it would close the sockets before their text is flushed

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """To asyncio, a backlog is both the kernel's queue and how many it accepts before anything else may run."""
        await super().startup(sockets)
        for listener in sockets or []:
            listener.listen(BACKLOG)


def _server(
    app: ASGIApp, connections: Connections, certificate: Path | None = None, key: Path | None = None
) -> _Server:
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",  # its access log would hold rooms' links
        lifespan="off",
        proxy_headers=False,
        backlog=ACCEPTED_AT_ONCE,
        http=cast(Any, partial(Connection, connections)),
        ws=LimitedProtocol,
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_ping_interval=None,  # pongs wait behind audio under backpressure, so streams have an idle limit instead
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=5,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    return _Server(config)


def _check_certificate(certificate: Path, key: Path | None) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise BadFile(
            f"{certificate} and {key or 'its key'} are not a PEM certificate and its unencrypted key: {error}"
        ) from error


def _within_file_limit(settings: Settings, files: int) -> Settings:
    """Once files run out nobody is accepted, with a key or without."""
    most = max(files - OTHER_FILES, files // 2)
    if most >= settings.max_connections:
        return settings
    log.warning("The system allows %d open files, so the server takes %d connections at most", files, most)
    return replace(settings, max_connections=most)


def run(interpreter: Interpreter, settings: Settings) -> None:
    if settings.redis and not settings.key:
        raise BoothError("Servers that share a Redis need the same key. Set BOOTH_KEY.")
    settings.data_dir.mkdir(0o700, parents=True, exist_ok=True)
    if certificate := local_certificate(settings.data_dir) if settings.tls_local else settings.tls_cert:
        _check_certificate(certificate, settings.tls_key)
    settings = _within_file_limit(settings, raise_file_limit())
    sys.setswitchinterval(SWITCH_SECONDS)
    with ExitStack() as stack:
        listeners = [stack.enter_context(listen(settings.host, settings.port))]
        if settings.plain_port is not None or settings.tls_local:
            port = settings.plain_port if settings.plain_port is not None else settings.port and settings.port + 1
            listeners.append(stack.enter_context(listen(settings.host, port)))
        interpreter.prepare()  # any export runs now, where Ctrl-C can stop it
        asyncio.run(_serve(interpreter, settings, listeners, certificate))


async def _serve(
    interpreter: Interpreter, settings: Settings, listeners: list[socket.socket], certificate: Path | None
) -> None:
    key = settings.key or kept_key(settings.data_dir)
    stopping = asyncio.Event()
    loop = asyncio.get_running_loop()
    service = Service(interpreter, settings, key)
    await service.store.open()
    port, *others = (listener.getsockname()[1] for listener in listeners)
    service.plain_port = next(iter(others), None)
    app = build_app(service)
    connections = Connections(settings, Turns(service.scheduler.awake.is_set))
    servers = [_server(app, connections, certificate, settings.tls_key), *(_server(app, connections) for _ in others)]
    serving = [asyncio.create_task(server.serve([each])) for server, each in zip(servers, listeners, strict=True)]
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    try:
        await service.start()
        url = settings.public_url or own_url(settings.host, port, is_secure=bool(certificate))
        log.info("Booth is ready at %s", url)
        if not settings.key:  # not through the log
            print(f"The key is {key}. Organizers open {url.rstrip('/')}/rooms#key={key}", flush=True)
        await stopping.wait()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        log.info("Stopping")
        await service.stop()
    finally:
        for server in servers:
            server.should_exit = True
        await asyncio.gather(*serving)
        service.scheduler.stop()
        await service.store.close()
