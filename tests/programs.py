"""Real redis-server and nginx, on loopback."""

import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from booth.server.network import local_certificate
from booth_bench.servers import free_port

DEPLOY = Path(__file__).parents[1] / "deploy"


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"{name} is not installed")


@contextmanager
def serving(command, port):
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as child:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if child.poll() is not None or not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            assert child.poll() is None
            yield child
        finally:
            child.terminate()


@contextmanager
def redis_server(folder, port=None):
    port = port or free_port()
    options = "--bind", "127.0.0.1", "--port", port, "--dir", folder, "--appendonly", "yes"
    with serving([program("redis-server"), *options], port):
        yield f"redis://127.0.0.1:{port}"


@contextmanager
def nginx(folder, *servers):
    """With the shipped configuration. Gives its address, and the certificate to trust."""
    port, certificate = free_port(), local_certificate(folder)
    site = (DEPLOY / "nginx.conf").read_text().replace("listen 443", f"listen 127.0.0.1:{port}")
    for shipped, server in zip(("127.0.0.1:8001", "127.0.0.1:8002"), servers * 2, strict=False):
        site = site.replace(shipped, urlsplit(server).netloc)
    site = re.sub(r"/etc/booth/\w+\.pem", str(certificate), site)
    paths = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ {paths}\n{site} }}"
    (folder / "nginx.conf").write_text(main)
    with serving([program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"], port):
        yield f"https://localhost:{port}", certificate
