"""The limit on uploads at once. One that stalls or trickles keeps its place only until another needs it."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from time import monotonic

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.types import Message

from booth.errors import IdleTimeout, Overloaded

SLOWEST_RATE = 16 << 10  # bytes a second
SLACK_SECONDS = 3.0  # that an upload may fall behind that rate
WAIT_SECONDS = SLACK_SECONDS + 1  # which shows whether one that has just begun is going on
MAX_FIELDS = 1100
MAX_FIELD_BYTES = 64 << 10


class _Place:
    def __init__(self, request: Request) -> None:
        self.due = monotonic() + SLACK_SECONDS  # from then on it lags, unless more of it comes
        self.dismissal = asyncio.timeout(None)
        self._request = request

    @property
    def is_arriving(self) -> bool:
        return self.due < math.inf

    async def receive(self) -> Message:
        message = await self._request.receive()
        now = monotonic()
        earned = len(message.get("body", b"")) / SLOWEST_RATE
        self.due = min(max(self.due, now - SLACK_SECONDS) + earned, now + SLACK_SECONDS)
        return message


class UploadPlaces:
    """A place holds an upload's temporary file, from its first byte to the end of its reply."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._taken: set[_Place] = set()

    @asynccontextmanager
    async def form(self, request: Request) -> AsyncIterator[FormData]:
        """Takes a place, and receives the request's form."""
        await self._make_room()
        async with AsyncExitStack() as held:
            place = _Place(request)
            self._taken.add(place)
            held.callback(self._taken.discard, place)
            paced = Request(request.scope, place.receive)
            with suppress(TimeoutError):
                async with place.dismissal:
                    arriving = paced.form(max_files=1, max_fields=MAX_FIELDS, max_part_size=MAX_FIELD_BYTES)
                    form = await held.enter_async_context(arriving)
            if place not in self._taken:
                raise IdleTimeout(f"The upload came at under {SLOWEST_RATE >> 10} KiB/s, and another needed its place")
            place.due = math.inf
            yield form

    async def _make_room(self) -> None:
        if self._found_room():
            return
        if any(place.is_arriving for place in self._taken):
            await asyncio.sleep(WAIT_SECONDS)
        if not self._found_room():
            raise Overloaded(f"The server is working on {self._count} uploads")

    def _found_room(self) -> bool:
        """Dismisses the upload that lags most, if that is what it takes."""
        if len(self._taken) < self._count:
            return True
        slowest = min(self._taken, key=lambda place: place.due)
        if slowest.due > monotonic():
            return False
        self._taken.remove(slowest)
        slowest.dismissal.reschedule(0)
        return True
