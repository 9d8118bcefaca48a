"""An async client for a Booth server. It needs no model library."""

from booth_client.client import Connection, ServerError, connect

__all__ = ["Connection", "ServerError", "connect"]
