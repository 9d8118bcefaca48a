"""Who may do what: keys, and the checks on Host and Origin."""

import hashlib
import hmac
import secrets
import socket
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock
from starlette.requests import HTTPConnection

from booth.errors import Forbidden, Unauthorized
from booth.server.connections import Connection
from booth.server.settings import Settings

PROXY_HEADERS = "forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via"


def write_secret(path: Path, content: bytes) -> None:
    partial = path.with_suffix(".partial")
    partial.touch(0o600)
    partial.write_bytes(content)
    partial.replace(path)


def kept_key(folder: Path) -> str:
    with FileLock(folder / ".key.lock"):
        if not ((path := folder / "key").exists() and path.read_text().strip()):
            write_secret(path, secrets.token_hex(16).encode())
    return path.read_text().strip()


def _address(name: str) -> bool | None:
    """Whether it is a loopback address, or None for a name."""
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    return name == "localhost" or bool(_address(name))


def host_name(url: str) -> str:
    try:
        return urlsplit(url if "://" in url else f"//{url}").hostname or ""
    except ValueError:
        return ""


def _origin(url: str) -> str:
    parts = urlsplit(url.lower())
    return f"{parts.scheme}://{parts.netloc}".removesuffix(":443" if parts.scheme == "https" else ":80")


class Access:
    """The server's access rules: which sites may call it, and which keys open what."""

    def __init__(self, settings: Settings, key: str) -> None:
        self._key = key
        self._trusts_loopback = is_loopback(settings.host) and not (settings.key or settings.public_url)
        public = [settings.public_url] if settings.public_url else []
        own = socket.gethostname().lower()
        self._hosts = {
            "localhost",
            own,
            f"{own}.local",
            *map(host_name, [settings.host, *settings.allow_host, *public]),
        }
        self.origins = [url if url == "*" else _origin(url) for url in [*settings.allow_origin, *public]]

    def speaker_key(self, room_id: str) -> str:
        """It is derived, so that no store holds it."""
        return hmac.new(self._key.encode(), f"speaker {room_id}".encode(), hashlib.sha256).hexdigest()[:32]

    def check_site(self, connection: HTTPConnection) -> None:
        """Another site can point its own name at this server, and its pages can send requests to any."""
        host = connection.headers.get("host", "")
        origin = connection.headers.get("origin")
        if _address(name := host_name(host)) is None and not {name, "*"} & self._hosts:
            raise Forbidden(f"This server is not called {name!r:.100}. --public-url or --allow-host admits the name.")
        if (
            origin
            and origin.lower().partition("://")[2] != host.lower()
            and not {origin.lower(), "*"} & {*self.origins}
        ):
            raise Forbidden(f"Pages from {origin!r:.100} are refused. --allow-origin admits them.")

    def needs_key(self, connection: HTTPConnection) -> bool:
        """A proxy that adds no header still shows by its HTTP/1.0, or by the name that it passes on."""
        has_proxy_header = any(name in connection.headers for name in PROXY_HEADERS)
        is_proxied = has_proxy_header or connection.scope["http_version"] == "1.0"
        return is_proxied or not (self._trusts_loopback and is_loopback(host_name(connection.headers.get("host", ""))))

    def authorize(
        self, connection: HTTPConnection, key: str | None = None, room: str | None = None, always: bool = False
    ) -> None:
        """The server's key opens everything, and a room's key that room. The key may also come as a bearer token.

        A client that passes is freed from the limits on keyless connections.
        """
        if always or self.needs_key(connection):
            self._check_key(connection, key, room)
        Connection.of(connection.scope).trust()

    def _check_key(self, connection: HTTPConnection, key: str | None, room: str | None) -> None:
        scheme, _, token = connection.headers.get("authorization", "").partition(" ")
        key = (key or (token if scheme.lower() == "bearer" else "")).strip()
        accepted = [self._key, *([self.speaker_key(room)] if room else [])]
        if not any(hmac.compare_digest(key.encode(errors="replace"), each.encode()) for each in accepted):
            needed = "the room's key or the server's" if room else "the server's key"
            raise Unauthorized(f"That is not {needed}" if key else f"This needs {needed}")
