"""Servers that the benchmark starts for itself, on loopback."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any
from urllib.parse import urlsplit

import psutil

from booth.errors import BoothError
from booth_client.transport import socket_url

START_SECONDS = 900  # a first start exports the models
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Server:
    url: str
    process: psutil.Process | None = None  # unknown for a server that the user started
    start_seconds: float | None = None
    printed: Callable[[], str] = str

    def cpu_seconds(self) -> float:
        return float(sum(self.process.cpu_times()[:2])) if self.process else 0.0


class MemoryWatch:
    """The most resident memory that a process holds while the block runs."""

    def __init__(self, process: psutil.Process | None) -> None:
        self.peak_mb: float | None = None
        self._process = process
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> MemoryWatch:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _watch(self) -> None:
        with suppress(psutil.NoSuchProcess):
            while self._process and not self._stop.is_set():
                self.peak_mb = max(self.peak_mb or 0, self._process.memory_info().rss / 1e6)
                self._stop.wait(0.25)


def _answers(url: str) -> bool:
    try:
        with _DIRECT.open(url, timeout=5):
            return True
    except OSError:
        return False


def providers(server: Server) -> dict[str, str]:
    """What a Booth server says that its models run on, or nothing where it doesn't answer over HTTP."""
    parts = urlsplit(socket_url(server.url))
    path = parts.path.removesuffix("/v1/stream") + "/readyz"
    try:
        state = json.loads(call(parts._replace(scheme=parts.scheme.replace("ws", "http"), path=path).geturl()))
        models = {role: model for role, model in state.items() if isinstance(model, dict)}
    except OSError, ValueError:
        return {}
    return {role: "{checkpoint} in {precision}, on {provider}".format(**model) for role, model in models.items()}


def call(url: str | urllib.request.Request, body: dict[str, Any] | None = None) -> str:
    """A GET, or with a body a POST."""
    with _DIRECT.open(url, None if body is None else json.dumps(body).encode(), timeout=600) as page:
        return str(page.read().decode())


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def started(
    command: Callable[[int], Sequence[str]],
    ready_route: str,
    environment: Mapping[str, str] | None = None,
    port: int | None = None,
) -> Iterator[Server]:
    url, began = f"http://127.0.0.1:{(port := port or free_port())}", time.monotonic()
    with (
        TemporaryFile() as output,
        subprocess.Popen(command(port), stdout=output, stderr=output, env=environment) as child,
    ):

        def printed() -> str:
            return os.pread(output.fileno(), 1 << 24, 0).decode(errors="replace")

        try:
            while not _answers(url + ready_route):
                if child.poll() is not None or time.monotonic() - began > START_SECONDS:
                    raise BoothError(f"The server did not start:\n{printed()[-2000:]}")
                time.sleep(0.1)
            yield Server(url, psutil.Process(child.pid), time.monotonic() - began, printed)
        finally:
            child.kill()


@contextmanager
def booth_server(*options: str, port: int | None = None) -> Iterator[Server]:
    """Its rooms are in a folder of its own, unless the options name one."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "booth", "serve", "--data-dir", folder, *options, "--port"]
        with started(lambda chosen: [*command, str(chosen)], "/readyz", port=port) as server:
            yield server
