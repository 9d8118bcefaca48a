"""Listening to a room."""

import ssl
from collections.abc import AsyncGenerator
from typing import Any
from urllib.parse import quote, urlencode

from booth.protocol import DEFAULT_URL, Text
from booth_client.transport import RETRY_SECONDS, Patience, ServerError, dial, receive


async def listen(
    url: str = DEFAULT_URL,
    *,
    room: str,
    language: str,
    after: int | None = None,
    tls: ssl.SSLContext | None = None,
    retry_seconds: float = RETRY_SECONDS,
) -> AsyncGenerator[Text | dict[str, Any]]:
    """The room's text, and its other events as they come. It resumes after a drop, and never ends by itself."""
    patience, has_connected = Patience(retry_seconds), False
    while True:
        query = urlencode({"language": language} | ({} if after is None else {"after": str(after)}))
        try:
            async with await dial(url, f"/v1/rooms/{quote(room, safe='')}/listen?{query}", tls) as socket:
                while True:
                    fields, has_connected = await receive(socket), True
                    after = fields.get("seq", after)
                    patience.renew()
                    if fields["type"] != "keepalive":
                        yield Text.model_validate(fields) if fields["type"] == "text" else fields
        except ServerError as error:
            if not has_connected:
                raise
            await patience.wait_out(error)
