"""Rooms in Redis, for any number of servers. Each room has two streams: its log, and a short one for the fan-out."""

import asyncio
import json
import time
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from booth.errors import BadFile, BoothError, Replaced, Unavailable, UnknownRoom
from booth.rooms.room import CHANGED, Message, Room, logged
from booth.rooms.store import FORMAT_VERSION, Page

ROOMS = "booth:rooms"
FORMAT = "booth:format"
AUDIENCE_SECONDS = 15  # after which a server's count is taken for a dead one's
BLOCK_SECONDS = 2
LIVE_MESSAGES = 2048
PAGE_MESSAGES = 1000  # of the log at a time, for a follower that fell behind

# Keys: the rooms, the counter, the log, the live stream. Arguments: the room, the token ("" for none, "-" for a room
# that is gone), the live stream's length, then each message with what the log keeps of it.
#
# Redis may lose its last writes, the counter among them. Numbers that keep up with the room's age in milliseconds never
# go back, since a room uses fewer than that. So they have gaps, and each live entry names the one before it.
PUBLISH = """
local record = redis.call('HGET', KEYS[1], ARGV[1])
local age = 0
if ARGV[2] ~= '-' then
    if not record then return 'unknown' end
    local room = cjson.decode(record)
    if ARGV[2] ~= '' and (room.speaker == cjson.null or room.speaker.token ~= ARGV[2]) then return 'replaced' end
    local now = redis.call('TIME')
    age = math.floor((now[1] - room.created) * 1000 + now[2] / 1000)
end
local previous = redis.call('GET', KEYS[2]) or '0'
local seqs = {}
for index = 4, #ARGV, 2 do
    local seq = string.format('%d', math.max(previous + 1, age))
    redis.call('SET', KEYS[2], seq)
    if ARGV[index + 1] ~= '' then redis.call('XADD', KEYS[3], seq .. '-0', 'message', ARGV[index + 1]) end
    redis.call('XADD', KEYS[4], 'MAXLEN', '~', ARGV[3], seq .. '-0', 'message', ARGV[index], 'previous', previous)
    seqs[#seqs + 1] = tonumber(seq)
    previous = seq
end
return seqs
"""
# Key: the log. Arguments: the command that reads a range, its two ends, and the count. Redis joins the entries, because
# parsing its reply for each one would hold up the event loop.
PAGE = """
local entries = redis.call(ARGV[1], KEYS[1], ARGV[2], ARGV[3], 'COUNT', ARGV[4])
local messages = {}
local seq = false
for index, entry in ipairs(entries) do
    seq = string.match(entry[1], '%d+')
    messages[index] = string.sub(entry[2][2], 1, -2) .. ', "seq": ' .. seq .. '}'
end
return {'[' .. table.concat(messages, ',') .. ']', seq}
"""

Entry = tuple[str, dict[str, str]]


def _key(room_id: str, part: str) -> str:
    return f"booth:room:{room_id}:{part}"


def _seq(entry: Entry) -> int:
    return int(entry[0].partition("-")[0])


def _previous(entry: Entry) -> int:
    """An entry that doesn't say so has no gap before it."""
    return int(entry[1].get("previous", _seq(entry) - 1))


def _room(record: str | None) -> Room:
    if record is None:
        raise UnknownRoom
    return Room.model_validate_json(record)


class RedisStore:
    """A `RoomStore` that several servers share."""

    fault = None

    def __init__(self, url: str) -> None:
        try:
            # No retries: a script that ran, and whose answer was lost, would log its words twice.
            self._client: Any = Redis.from_url(
                url,
                decode_responses=True,
                socket_timeout=BLOCK_SECONDS + 3,
                retry=Retry(NoBackoff(), 0),
                max_connections=4096,
                protocol=2,
            )
        except ValueError as error:
            raise BoothError(f"--redis is not a Redis URL: {error}") from error
        self._publish = self._client.register_script(PUBLISH)
        self._page = self._client.register_script(PAGE)
        self._server = uuid.uuid4().hex

    @contextmanager
    def _redis(self) -> Iterator[Any]:
        try:
            yield self._client
        except RedisError as error:
            raise Unavailable(f"Redis can't be used: {error}") from error

    async def open(self) -> None:
        with self._redis() as redis:
            await redis.setnx(FORMAT, FORMAT_VERSION)
            if (version := int(await redis.get(FORMAT))) > FORMAT_VERSION:
                raise BadFile(
                    f"The rooms in Redis have format {version}, and this Booth reads {FORMAT_VERSION}. Upgrade Booth."
                )

    async def close(self) -> None:
        await self._client.aclose()

    async def check(self) -> None:
        with self._redis() as redis:
            await redis.ping()

    async def confirm(self) -> None:
        """A change that Redis refuses has raised already."""

    async def create(self, room: Room) -> None:
        with self._redis() as redis:
            await redis.hset(ROOMS, room.id, room.model_dump_json())

    async def get(self, room_id: str) -> Room:
        with self._redis() as redis:
            return _room(await redis.hget(ROOMS, room_id))

    async def rooms(self) -> list[Room]:
        with self._redis() as redis:
            return list(map(_room, await redis.hvals(ROOMS)))

    async def change(self, room_id: str, edit: Callable[[Room], None]) -> Room:
        async def apply(transaction: Any) -> Room:
            room = _room(await transaction.hget(ROOMS, room_id))
            edit(room)
            transaction.multi()
            transaction.hset(ROOMS, room_id, room.model_dump_json())
            return room

        with self._redis() as redis:
            room: Room = await redis.transaction(apply, ROOMS, value_from_callable=True)
        await self.publish(room_id, [CHANGED])
        return room

    async def delete(self, room_id: str) -> None:
        with self._redis() as redis:
            if not await redis.hdel(ROOMS, room_id):
                raise UnknownRoom
            seq, log, live, notes = (_key(room_id, part) for part in ("seq", "log", "live", "notes"))
            await redis.unlink(log, notes)  # which frees a long log in the background
            await self.publish(room_id, [CHANGED], token="-")
            await redis.pipeline().xtrim(live, 1, approximate=False).expire(live, 60).delete(seq).execute()

    async def publish(self, room_id: str, messages: list[Message], token: str | None = None) -> list[int]:
        forms = [json.dumps(form) if form else "" for message in messages for form in (message, logged(message))]
        keys = [ROOMS, *(_key(room_id, part) for part in ("seq", "log", "live"))]
        with self._redis():
            seqs = await self._publish(keys, [room_id, token or "", LIVE_MESSAGES, *forms])
        if isinstance(seqs, str):
            raise UnknownRoom if seqs == "unknown" else Replaced
        return list(seqs)

    async def read(self, room_id: str, after: int, count: int) -> list[Message]:
        return (await self.page(room_id, after, count)).messages()

    async def page(self, room_id: str, after: int, count: int) -> Page:
        with self._redis():
            text, last_seq = await self._page([_key(room_id, "log")], ["XRANGE", f"{after + 1}-0", "+", count])
        return Page(text, int(last_seq or after))

    async def tail(self, room_id: str, count: int) -> list[Message]:
        with self._redis():
            text, _ = await self._page([_key(room_id, "log")], ["XREVRANGE", "+", "-", count])
        newest_first: list[Message] = json.loads(text)
        return newest_first[::-1]

    @asynccontextmanager
    async def follow(self, room_id: str) -> AsyncIterator[AsyncIterator[list[Message]]]:
        with self._redis() as redis:
            seq = int(await redis.get(_key(room_id, "seq")) or 0)
        yield self._batches(room_id, seq)

    async def note(self, room_id: str, name: str) -> str | None:
        with self._redis() as redis:
            value: str | None = await redis.hget(_key(room_id, "notes"), name)
            return value

    async def set_note(self, room_id: str, name: str, value: str) -> None:
        await self.get(room_id)
        with self._redis() as redis:
            await redis.hset(_key(room_id, "notes"), name, value)

    async def audience(self, room_id: str, own: dict[str, int]) -> dict[str, int]:
        key = _key(room_id, "audience")
        total = Counter[str]()
        with self._redis() as redis:
            report = redis.pipeline().hset(key, self._server, json.dumps([time.time(), own]))
            *_, reports = await report.expire(key, AUDIENCE_SECONDS).hvals(key).execute()
        for reported, counts in map(json.loads, reports):
            total.update(counts if time.time() - reported < AUDIENCE_SECONDS else {})
        return dict(total)

    async def _batches(self, room_id: str, seq: int) -> AsyncIterator[list[Message]]:
        was_cut_off = False
        while True:
            try:
                messages = await self._next_batch(room_id, seq)
            except Unavailable:
                was_cut_off = True
                await asyncio.sleep(Unavailable.retry_after or 0)
                continue
            if was_cut_off and not messages:  # Redis may be back with an older record, or with none
                messages = [CHANGED | {"seq": seq}]
            was_cut_off = False
            if messages:
                seq = messages[-1]["seq"]
                yield messages

    async def _next_batch(self, room_id: str, seq: int) -> list[Message]:
        with self._redis() as redis:
            streams = await redis.xread({_key(room_id, "live"): f"{seq}-0"}, block=BLOCK_SECONDS * 1000)
        entries: list[Entry] = streams[0][1] if streams else []
        messages = [json.loads(entry[1]["message"]) | {"seq": _seq(entry)} for entry in entries]
        if not entries or _previous(entries[0]) == seq:
            return messages
        # The live stream has moved on without us, or Redis has lost what we last got.
        first = _seq(entries[0])
        missed = [each for each in await self.read(room_id, seq, PAGE_MESSAGES) if each["seq"] < first]
        if len(missed) == PAGE_MESSAGES:
            return [*missed, CHANGED | {"seq": missed[-1]["seq"]}]
        return [*missed, CHANGED | {"seq": first - 1}, *messages]
