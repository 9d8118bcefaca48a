"""A response whose body takes long to make."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from booth.errors import BoothError
from booth.server import sockets

SHORTEST_SECONDS = 0.1

log = logging.getLogger(__name__)


class SlowResponse(StreamingResponse):
    """It sends a `filler` every so many `seconds`, since clients time out on silence and not on the total.

    It releases what the request has `held` when it ends, or at once when its client leaves. Its status has gone out
    before the `pieces` can fail, so it then breaks the connection off, which no client takes for a whole reply.
    """

    def __init__(
        self, pieces: AsyncIterator[str], media_type: str, filler: str, seconds: float, held: AsyncExitStack
    ) -> None:
        super().__init__(pieces, headers={"X-Accel-Buffering": "no"}, media_type=media_type)  # or nginx holds fillers
        self._pieces = pieces
        self._filler = filler
        self._seconds = max(seconds, SHORTEST_SECONDS)
        self._held = held
        self._writing = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._held:
            await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
            await sockets.until_first(self._write_pieces(send), self._write_fillers(send), sockets.client_gone(receive))

    async def _write_pieces(self, send: Send) -> None:
        try:
            async for piece in self._pieces:
                await self._write(send, piece)
        except BoothError as error:
            log.warning("A reply was broken off: %s", error)
        else:
            await self._write(send, "", is_last=True)

    async def _write_fillers(self, send: Send) -> None:
        while True:
            await asyncio.sleep(self._seconds)
            await self._write(send, self._filler)

    async def _write(self, send: Send, text: str, is_last: bool = False) -> None:
        async with self._writing:
            await send({"type": "http.response.body", "body": text.encode(), "more_body": not is_last})
