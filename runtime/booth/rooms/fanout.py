"""One room on one server: it follows the store, and hands each message to its listeners, encoded once."""

import asyncio
import logging
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import NamedTuple, Protocol

from booth.errors import BoothError, Unavailable, UnknownRoom
from booth.rooms.room import Message, Room, logged
from booth.rooms.store import RoomStore
from booth.rooms.throttle import Throttle

KEPT_MESSAGES = 4096
RECENT_SEGMENTS = 30
PAGE_MESSAGES = 500

log = logging.getLogger(__name__)


class Subscriber(Protocol):
    """A listener's connection, as the fan-out sees it."""

    def write(self, data: bytes, is_lasting: bool = True) -> None:
        """It never waits."""

    def dismiss(self, error: BoothError) -> None: ...


class _Entry(NamedTuple):
    seq: int
    language: str | None  # None is for all
    segment: int
    data: bytes


class RoomFanout:
    """One room's live text on this server: its listeners by language, and the recent messages for late ones."""

    room: Room

    def __init__(
        self,
        store: RoomStore,
        room_id: str,
        encode: Callable[[Message], bytes],
        view: Callable[[Room], Message],
        throttle: Throttle,
    ) -> None:
        self.listeners: dict[str, set[Subscriber]] = defaultdict(set)
        self.watchers: set[Callable[[Room | BoothError], None]] = set()
        self.visitors = 0  # who are on their way to listening
        self._store = store
        self._encode = encode
        self._view = view
        self._throttle = throttle
        self._warnings: dict[str, bytes] = {}  # for the listeners of each language that gets no text
        self._recent: dict[str, bytes] = {}  # by language, until anything changes: a whole hall may join at once
        self._kept: deque[_Entry] = deque()
        self._kept_after = 0  # every lasting message after this `seq` is kept
        self.state = b""
        self.started: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.task = asyncio.create_task(self._run(room_id))

    @property
    def audience(self) -> dict[str, int]:
        return {language: len(listeners) for language, listeners in self.listeners.items() if listeners}

    @property
    def is_idle(self) -> bool:
        return self.started.done() and not (self.audience or self.watchers or self.visitors)

    def recent(self, language: str) -> bytes:
        """What a new listener starts with."""
        if language not in self._recent:
            segments = [entry.segment for entry in self._kept if entry.language]
            whole = min(segments, default=0) + 2 * bool(self._kept_after)  # the oldest may have lost their starts
            first = max(whole, max(segments, default=0) - RECENT_SEGMENTS)
            self._recent[language] = self._opening((entry for entry in self._kept if entry.segment >= first), language)
        return self._recent[language]

    def since(self, language: str, after: int) -> bytes | None:
        """None where that reaches back past what is kept. `page` then leads up to it."""
        if after < self._kept_after:
            return None
        entries = reversed(list(takewhile(lambda entry: entry.seq > after, reversed(self._kept))))
        return self._opening(entries, language)

    async def page(self, language: str, after: int) -> tuple[bytes, int]:
        """From the store, with the `seq` that it reaches."""
        async with self._throttle.take():
            messages = await self._store.read(self.room.id, after, PAGE_MESSAGES)
            entries = (self._entry(each) for each in messages if each.get("language", language) == language)
            shown = b"".join(entry.data for entry in entries if self._shows(entry, language))
        return shown, messages[-1]["seq"] if messages else self._kept_after

    def broadcast(self, data: bytes, is_lasting: bool = True) -> None:
        for listeners in self.listeners.values():
            for listener in listeners:
                listener.write(data, is_lasting)

    def restate(self) -> None:
        """For when the view of the same record has changed."""
        if self.started.done() and not self.task.done():
            self._update(self.room)

    def dismiss(self, error: BoothError) -> None:
        for listeners in self.listeners.values():
            for listener in listeners:
                listener.dismiss(error)
        for watch in list(self.watchers):
            watch(error)

    async def _run(self, room_id: str) -> None:
        try:
            async with self._store.follow(room_id) as batches:
                self._update(await self._store.get(room_id))
                await self._read_tail()
                self._kept_after = self._kept[0].seq - 1 if len(self._kept) == KEPT_MESSAGES else 0
                newest = self._kept[-1].seq if self._kept else 0
                self.started.set_result(None)
                async for batch in batches:
                    self._hand_out([each for each in batch if each["seq"] > newest and each["type"] != "changed"])
                    if any(message["type"] == "changed" for message in batch):
                        self._update(await self._store.get(room_id))
        except Exception as error:
            if not isinstance(error, UnknownRoom | Unavailable):
                log.exception("A room's fan-out failed")
            failure = error if isinstance(error, BoothError) else Unavailable("The room's fan-out failed")
            if self.started.done():
                self.dismiss(failure)
            else:
                self.started.set_exception(failure)

    async def _read_tail(self) -> None:
        async with self._throttle.take():
            messages = await self._store.tail(self.room.id, KEPT_MESSAGES)
            for first in range(0, len(messages), PAGE_MESSAGES):
                await asyncio.sleep(0)  # speakers' text goes out in between
                self._kept += map(self._entry, messages[first : first + PAGE_MESSAGES])

    def _update(self, room: Room) -> None:
        self.room = room
        self._hidden = set(room.hidden)
        self._recent.clear()
        view = self._view(room)
        if (state := self._encode(view)) != self.state:
            self.state = state
            self.broadcast(state)
            self._warn(view["missing"])
        for watch in list(self.watchers):
            watch(room)

    def _warn(self, missing: list[Message]) -> None:
        warnings = {each["language"]: self._encode({"type": "warning"} | each) for each in missing}
        for language, warning in warnings.items() - self._warnings.items():
            for listener in self.listeners.get(language, ()):
                listener.write(warning)
        self._warnings = warnings

    def _opening(self, entries: Iterable[_Entry], language: str) -> bytes:
        history = b"".join(entry.data for entry in entries if self._shows(entry, language))
        return history + self._warnings.get(language, b"")

    def _hand_out(self, messages: list[Message]) -> None:
        """One write for each listener, however many messages came."""
        entries = [(self._entry(message), logged(message)) for message in messages]
        self._kept += (self._entry(kept) for _, kept in entries if kept)
        self._recent.clear()
        while len(self._kept) > KEPT_MESSAGES:
            self._kept_after = self._kept.popleft().seq
        for language, listeners in self.listeners.items():
            if own := [(entry.data, kept) for entry, kept in entries if self._shows(entry, language)]:
                data = b"".join(data for data, _ in own)
                is_lasting = any(kept for _, kept in own)
                for listener in listeners:
                    listener.write(data, is_lasting)

    def _entry(self, message: Message) -> _Entry:
        return _Entry(message["seq"], message.get("language"), message["segment"], self._encode(message))

    def _shows(self, entry: _Entry, language: str) -> bool:
        return entry.language is None or (entry.language == language and entry.segment not in self._hidden)
