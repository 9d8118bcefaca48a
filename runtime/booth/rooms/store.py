"""What a store of rooms must do. Calls on a room that isn't there raise `UnknownRoom`."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol

from booth.rooms.room import Message, Room

FORMAT_VERSION = 1


class Page(NamedTuple):
    """A run of a log's messages that is not yet parsed, so that it costs little to pass on."""

    text: str  # a JSON array
    last_seq: int  # from which to read on. Past the log's end, it is the one that was read from.

    def messages(self) -> list[Message]:
        messages: list[Message] = json.loads(self.text)
        return messages


class RoomStore(Protocol):
    """The storage of rooms: for each a record, an ordered log, notes, and a feed of what is published."""

    @property
    def fault(self) -> str | None:
        """Why what is published goes unsaved for now."""

    async def open(self) -> None: ...

    async def close(self) -> None:
        """Raises where anything could not be saved."""

    async def check(self) -> None:
        """Raises where it can't serve, and tries again to save what it couldn't."""

    async def confirm(self) -> None:
        """Raises unless every change so far would outlast a restart."""

    async def create(self, room: Room) -> None:
        """Raises where the room can't be saved, and then there is none."""

    async def get(self, room_id: str) -> Room: ...

    async def rooms(self) -> list[Room]: ...

    async def change(self, room_id: str, edit: Callable[[Room], None]) -> Room:
        """Atomically, and then it publishes `changed`. `edit` may be called again, and may raise."""

    async def delete(self, room_id: str) -> None: ...

    async def publish(self, room_id: str, messages: list[Message], token: str | None = None) -> list[int]:
        """Numbers the messages, logs the lasting ones, and only then hands them to the followers.

        With a `token` that is not the speaker's, it raises `Replaced`.
        """

    async def read(self, room_id: str, after: int, count: int) -> list[Message]:
        """The log's first messages after a `seq`."""

    async def page(self, room_id: str, after: int, count: int) -> Page:
        """The same, unparsed."""

    async def tail(self, room_id: str, count: int) -> list[Message]:
        """The log's last messages."""

    def follow(self, room_id: str) -> AbstractAsyncContextManager[AsyncIterator[list[Message]]]:
        """What is published from entering on, in order. It may skip messages that don't last.

        A follower that falls too far behind may get `Unavailable`, and then finds the rest in the log.
        """

    async def note(self, room_id: str, name: str) -> str | None: ...

    async def set_note(self, room_id: str, name: str, value: str) -> None: ...

    async def audience(self, room_id: str, own: dict[str, int]) -> dict[str, int]:
        """Takes this server's listeners by language, and gives every server's."""
