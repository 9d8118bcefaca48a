"""Which web pages may open a websocket. Browsers let any page try, and say which in the Origin header."""

from collections.abc import Collection
from ipaddress import ip_address
from urllib.parse import urlsplit


def _is_this_machine(hostname: str | None) -> bool:
    """A name other than localhost could be another site's, pointed at this server by its DNS."""
    try:
        ip_address(hostname or "")
    except ValueError:
        return hostname == "localhost"
    return True


def is_allowed(origin: str | None, host: str | None, allowed: Collection[str]) -> bool:
    """Programs send no origin. Pages must be this server's own, or be named."""
    if origin is None or "*" in allowed or origin.lower() in {name.lower().rstrip("/") for name in allowed}:
        return True
    try:
        page = urlsplit(origin)
    except ValueError:
        return False
    return page.netloc == host and _is_this_machine(page.hostname)
