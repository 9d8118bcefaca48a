"""An async client for a Booth server. It needs no model library."""

from booth_client.client import Connection, connect
from booth_client.listener import listen
from booth_client.transport import ServerError

__all__ = ["Connection", "ServerError", "connect", "listen"]
