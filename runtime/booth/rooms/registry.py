"""The rooms that this server is serving, and what their listeners are told of them."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from booth.errors import BoothError, Forbidden
from booth.languages import choose_language, language_code, with_scripts
from booth.pipeline.routes import Routes
from booth.rooms.coverage import Coverage
from booth.rooms.fanout import RoomFanout
from booth.rooms.room import Message, Room
from booth.rooms.store import RoomStore
from booth.rooms.throttle import Throttle

MAX_HIDDEN = 10_000


class RoomRegistry:
    """This server's view of the rooms: a fan-out for each one in use, and the rules for changing them."""

    def __init__(self, store: RoomStore, routes: Routes, encode: Callable[[Message], bytes]) -> None:
        self.store = store
        self.coverage = Coverage(routes)
        self._throttle = Throttle()
        self._routes = routes
        self._encode = encode
        self._fanouts: dict[str, RoomFanout] = {}

    @property
    def listeners(self) -> int:
        return sum(sum(fanout.audience.values()) for fanout in self._fanouts.values())

    def view(self, room: Room) -> Message:
        may_add = not room.closed and len(room.languages) < room.max_languages
        choices = self.coverage.offered(room) if may_add else sorted(room.languages)
        return {
            "type": "room",
            **room.model_dump(include={"id", "title", "languages", "max_languages", "closed", "blank"}),
            "available": self.coverage.routed(room, choices),
            "missing": [missing._asdict() for missing in self.coverage.missing(room)],
            "source": room.speaker.source if room.speaker else None,
            "speaking": bool(room.speaker and room.speaker.is_active),
        }

    @asynccontextmanager
    async def visit(self, room_id: str) -> AsyncIterator[RoomFanout]:
        if not (fanout := self._fanouts.get(room_id)) or fanout.task.done():
            fanout = RoomFanout(self.store, room_id, self._encode, self.view, self._throttle)
            self._fanouts[room_id] = fanout
            fanout.task.add_done_callback(lambda _: self._fanouts.get(room_id) is fanout and self._fanouts.pop(room_id))
        fanout.visitors += 1
        try:
            await asyncio.shield(fanout.started)
            yield fanout
        finally:
            fanout.visitors -= 1

    def choose_languages(self, languages: list[str]) -> list[str]:
        """The codes of an organizer's languages, which may be any that a model writes."""
        targets = [code for model in self._routes.translators for code in model.manifest.targets]
        written = with_scripts([*self._routes.sources, *targets])
        return list(dict.fromkeys(choose_language(code, written, "A room can't be given") for code in languages))

    async def hide(self, room_id: str, segment: int) -> None:
        def edit(room: Room) -> None:
            if len(room.hidden) >= MAX_HIDDEN:
                raise Forbidden(f"A room can hide {MAX_HIDDEN} sentences")
            room.hidden = sorted({*room.hidden, segment})

        await self.store.change(room_id, edit)
        await self.store.publish(room_id, [{"type": "hide", "segment": segment}])
        await self.store.confirm()

    async def request(self, room: Room, language: str) -> str:
        """The language's code, once the room has it."""
        if (code := language_code(language)) in room.languages:
            return code
        choose_language(language, self.coverage.offered(room), "This room can't be given")

        def add(room: Room) -> None:
            if code not in room.languages and (room.closed or len(room.languages) >= room.max_languages):
                refusal = "A closed room takes" if room.closed else "The organizer allows"
                raise Forbidden(f"{refusal} no more languages. The room has: {', '.join(room.languages) or 'none'}.")
            room.add_languages([code])

        add(room.model_copy())  # a refusal is then no work for the store
        await self.store.change(room.id, add)
        return code

    async def audience(self, room_id: str) -> dict[str, int]:
        return await self.store.audience(room_id, self._fanouts[room_id].audience if room_id in self._fanouts else {})

    async def keep_alive(self) -> None:
        """Keeps quiet connections alive, and lets go of the rooms that nobody here is in."""
        for room_id, fanout in list(self._fanouts.items()):
            fanout.broadcast(self._encode({"type": "keepalive"}), is_lasting=False)
            if fanout.is_idle:
                del self._fanouts[room_id]
                fanout.task.cancel()
        for room_id in list(self._fanouts):
            await self.audience(room_id)

    def restate(self) -> None:
        for fanout in list(self._fanouts.values()):
            fanout.restate()

    def close(self, error: BoothError) -> None:
        for fanout in list(self._fanouts.values()):
            fanout.dismiss(error)
            fanout.task.cancel()
