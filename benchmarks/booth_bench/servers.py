"""Servers that the benchmark starts for itself, on loopback."""

import json
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryFile
from urllib.parse import urlsplit

import psutil

from booth.errors import BoothError
from booth_client.client import stream_url

START_SECONDS = 900  # a first start exports the models
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Server:
    url: str
    process: psutil.Process | None = None  # unknown for a server that the user started
    start_seconds: float | None = None

    def cpu_seconds(self) -> float:
        return float(sum(self.process.cpu_times()[:2])) if self.process else 0.0


class MemoryWatch:
    """The most resident memory that a process holds while the block runs."""

    def __init__(self, process: psutil.Process | None) -> None:
        self.peak_mb: float | None = None
        self._process = process
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> "MemoryWatch":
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
    parts = urlsplit(stream_url(server.url))
    path = parts.path.removesuffix("/v1/stream") + "/readyz"
    try:
        with _DIRECT.open(
            parts._replace(scheme=parts.scheme.replace("ws", "http"), path=path).geturl(), timeout=5
        ) as page:
            models = {role: model for role, model in json.load(page).items() if isinstance(model, dict)}
    except (OSError, ValueError):
        return {}
    return {role: "{checkpoint} in {precision}, on {provider}".format(**model) for role, model in models.items()}


@contextmanager
def started(
    command: Callable[[int], Sequence[str]], ready_route: str, environment: Mapping[str, str] | None = None
) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, began = f"http://127.0.0.1:{port}", time.monotonic()
    with (
        TemporaryFile() as output,
        subprocess.Popen(command(port), stdout=output, stderr=output, env=environment) as child,
    ):
        try:
            while not _answers(url + ready_route):
                if child.poll() is not None or time.monotonic() - began > START_SECONDS:
                    output.seek(0)
                    raise BoothError(f"The server did not start:\n{output.read()[-2000:].decode(errors='replace')}")
                time.sleep(0.1)
            yield Server(url, psutil.Process(child.pid), time.monotonic() - began)
        finally:
            child.kill()


@contextmanager
def booth_server(*options: str) -> Iterator[Server]:
    with started(
        lambda port: [sys.executable, "-m", "booth", "serve", "--port", str(port), *options], "/readyz"
    ) as server:
        yield server
