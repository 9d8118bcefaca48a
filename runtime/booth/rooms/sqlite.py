"""Rooms in an SQLite file, for one server. What can't be written waits in memory, and is served from there."""

import asyncio
import json
import logging
import sqlite3
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any

from booth.errors import BoothError, Replaced, Unavailable, UnknownRoom
from booth.rooms.log_file import locked, open_log
from booth.rooms.reserve import Reserve
from booth.rooms.room import CHANGED, Message, Room, logged
from booth.rooms.store import Page
from booth.rooms.unsaved import Row, Unsaved

MAX_WAITING_BATCHES = 1024  # for one follower
STEP_ROWS = 250  # saved or deleted at a time, since speakers' writes wait for the same thread
STEP_PAGES = 128
# SQLite joins the rows, because Python would queue for the GIL after each one.
PAGE = """
SELECT group_concat(message), count(*), max(seq) FROM (
    SELECT * FROM (SELECT seq, message FROM log WHERE room = ? AND seq > ? ORDER BY seq {order} LIMIT ?) ORDER BY seq
)
"""


log = logging.getLogger(__name__)


class SqliteStore:
    """A `RoomStore` in one file. All that touches it runs on one thread, which also puts the calls in order.

    No other server can have the file, so the rooms' records are read from memory.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1, "booth-rooms")
        self._reserve = Reserve(path.with_suffix(".reserve"))
        self._records: dict[str, str] = {}
        self._seqs: dict[str, int] = {}
        self._followers: dict[str, set[asyncio.Queue[list[Message] | None]]] = defaultdict(set)
        self._unsaved = Unsaved()
        self._failure: str | None = None  # of the last write
        self._is_stuck = False  # so new text waits its turn
        self._housekeeping = asyncio.Lock()  # or waiting text would take the space that a deletion needs

    @property
    def fault(self) -> str | None:
        if not self._is_stuck:
            return None
        outlook = "Its oldest part is being lost" if self._unsaved.dropped else "Captions go on"
        return f"The transcript is not being saved: {self._failure}. {outlook}. Free some space, or download it."

    async def open(self) -> None:
        self._loop = asyncio.get_running_loop()
        await self._run(self._open)

    async def close(self) -> None:
        await self.check()
        await self._run(self._opened.close)
        self._thread.shutdown()
        if losses := self._unsaved.losses():
            raise BoothError(f"Not everything could be saved to {self._path}: {self._failure}. Lost are {losses}.")

    async def check(self) -> None:
        async with self._housekeeping:
            while await self._run(self._save_step):
                pass
            if not self._is_stuck:
                await self._run(self._reserve.fill)

    async def confirm(self) -> None:
        if self._is_stuck:
            await self.check()
        if self._is_stuck:
            raise Unavailable(
                f"That has taken effect, but could not be saved: {self._failure}. "
                "It is lost if the server stops before there is space. Deleting a room frees some."
            )

    async def create(self, room: Room) -> None:
        def create() -> None:
            record = room.model_dump_json()
            with self._database as database:
                database.execute("INSERT INTO rooms VALUES (?, ?)", (room.id, record))
            self._records[room.id] = record
            self._seqs[room.id] = 0

        await self._run(create)

    async def get(self, room_id: str) -> Room:
        return self._get(room_id)

    async def rooms(self) -> list[Room]:
        return [Room.model_validate_json(record) for record in list(self._records.values())]

    async def change(self, room_id: str, edit: Callable[[Room], None]) -> Room:
        def apply() -> Room:
            room = self._get(room_id)
            edit(room)
            self._records[room_id] = room.model_dump_json()
            self._unsaved.rooms.add(room_id)
            self._publish(room, [CHANGED])
            return room

        return await self._run(apply)

    async def delete(self, room_id: str) -> None:
        async with self._housekeeping:
            await self._run(self._delete_record, room_id)
            while await self._run(self._delete_step, room_id):
                pass
            await self._run(self._reserve.fill)
        await self.check()

    async def publish(self, room_id: str, messages: list[Message], token: str | None = None) -> list[int]:
        def publish() -> list[int]:
            room = self._get(room_id)
            if token and not room.is_held_by(token):
                raise Replaced
            return self._publish(room, messages)

        return await self._run(publish)

    async def read(self, room_id: str, after: int, count: int) -> list[Message]:
        return (await self.page(room_id, after, count)).messages()

    async def page(self, room_id: str, after: int, count: int) -> Page:
        def read() -> Page:
            saved, found, last = self._database.execute(PAGE.format(order="ASC"), (room_id, after, count)).fetchone()
            return _page(saved, last or after, self._unsaved.rows_after(room_id, after, count - found))

        return await self._run(read)

    async def tail(self, room_id: str, count: int) -> list[Message]:
        return (await self._run(self._tail, room_id, count)).messages()

    @asynccontextmanager
    async def follow(self, room_id: str) -> AsyncIterator[AsyncIterator[list[Message]]]:
        queue: asyncio.Queue[list[Message] | None] = asyncio.Queue(MAX_WAITING_BATCHES + 1)  # None marks a gap

        async def batches() -> AsyncIterator[list[Message]]:
            while (batch := await queue.get()) is not None:
                yield batch
            raise Unavailable("The server fell behind this room's text")

        self._followers[room_id].add(queue)
        try:
            yield batches()
        finally:
            self._followers[room_id].remove(queue)
            if not self._followers[room_id]:
                del self._followers[room_id]

    async def note(self, room_id: str, name: str) -> str | None:
        def read() -> str | None:
            query = "SELECT value FROM notes WHERE room = ? AND name = ?"
            row = self._database.execute(query, (room_id, name)).fetchone()
            return self._unsaved.notes.get((room_id, name), row[0] if row else None)

        return await self._run(read)

    async def set_note(self, room_id: str, name: str, value: str) -> None:
        def write() -> None:
            self._unsaved.add_note(self._get(room_id).id, name, value)
            self._save()

        await self._run(write)

    async def audience(self, room_id: str, own: dict[str, int]) -> dict[str, int]:
        return own

    async def _run[Result](self, work: Callable[..., Result], *arguments: Any) -> Result:
        try:
            return await self._loop.run_in_executor(self._thread, work, *arguments)
        except sqlite3.Error as error:
            raise Unavailable(f"The rooms in {self._path.name} can't be used: {error}") from error

    def _open(self) -> None:
        with ExitStack() as stack:
            stack.enter_context(locked(self._path))
            self._database = stack.enter_context(closing(self._connect()))
            self._records = dict(self._database.execute("SELECT room, record FROM rooms"))
            unfinished = "SELECT DISTINCT room FROM log EXCEPT SELECT room FROM rooms"  # deletions
            for (room_id,) in self._database.execute(unfinished).fetchall():
                while self._delete_step(room_id):
                    pass
            self._reserve.fill()
            self._opened = stack.pop_all()

    def _connect(self) -> sqlite3.Connection:
        """Even opening takes some space."""
        with suppress(sqlite3.OperationalError):
            return open_log(self._path)
        self._reserve.release()
        return open_log(self._path)

    def _get(self, room_id: str) -> Room:
        if not (record := self._records.get(room_id)):
            raise UnknownRoom
        return Room.model_validate_json(record)

    def _tail(self, room_id: str, count: int) -> Page:
        waiting = self._unsaved.rows.get(room_id, [])[-count:]
        query = PAGE.format(order="DESC")
        saved, _, last = self._database.execute(query, (room_id, 0, count - len(waiting))).fetchone()
        return _page(saved, last or 0, waiting)

    def _publish(self, room: Room, messages: list[Message]) -> list[int]:
        if room.id not in self._seqs:
            # Drafts took numbers too, and were never saved. A room uses fewer than one a millisecond.
            self._seqs[room.id] = max(self._tail(room.id, 1).last_seq, int((time.time() - room.created) * 1000))
        first = self._seqs[room.id] + 1
        self._seqs[room.id] += len(messages)
        numbered = [message | {"seq": seq} for seq, message in enumerate(messages, first)]
        self._unsaved.add_rows(room.id, [Row(kept["seq"], json.dumps(kept)) for kept in map(logged, numbered) if kept])
        self._save()
        self._loop.call_soon_threadsafe(self._hand_out, room.id, numbered)
        return [message["seq"] for message in numbered]

    def _hand_out(self, room_id: str, messages: list[Message]) -> None:
        for queue in self._followers.get(room_id, ()):
            if not queue.full():
                queue.put_nowait(messages if queue.qsize() < MAX_WAITING_BATCHES else None)

    def _save(self) -> None:
        """After a failure, only `check` tries again."""
        while not self._is_stuck and self._save_step():
            pass

    def _save_step(self) -> bool:
        """Whether to go on. Records go first, so no sentence reaches the disk before the word that it is hidden."""
        unsaved = self._unsaved
        records = [(room_id, self._records[room_id]) for room_id in unsaved.rooms]
        notes = [(*key, value) for key, value in unsaved.notes.items()]
        room_id = next(iter(unsaved.rows), "")
        rows = unsaved.rows_after(room_id, 0, STEP_ROWS)
        try:
            with self._database as database:
                for record in records:
                    database.execute("INSERT OR REPLACE INTO rooms VALUES (?, ?)", record)
                if rows:
                    values = ", ".join(["(?, ?, ?)"] * len(rows))
                    fields = [field for row in rows for field in (room_id, *row)]
                    database.execute(f"INSERT INTO log VALUES {values}", fields)
                for note in notes:
                    database.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", note)
        except sqlite3.DatabaseError as error:
            if not self._is_stuck:
                log.error("Rooms can't be saved to %s: %s", self._path, error)
            self._failure = str(error)
            self._is_stuck = True
            return False
        unsaved.rooms.clear()
        if rows:
            unsaved.remove_rows(room_id, len(rows))
        for key in list(unsaved.notes):
            unsaved.remove_note(*key)
        if not unsaved:
            self._is_stuck = False
        return bool(unsaved)

    def _delete_record(self, room_id: str) -> None:
        """From here on the room is gone. If the server stops before its messages are, the next start goes on."""
        room = self._get(room_id)

        def delete() -> None:
            with self._database as database:
                for table in "rooms", "notes":
                    database.execute(f"DELETE FROM {table} WHERE room = ?", (room_id,))

        self._with_reserve(delete)
        del self._records[room_id]
        self._unsaved.forget(room_id)
        self._publish(room, [CHANGED])
        del self._seqs[room_id]

    def _delete_step(self, room_id: str) -> bool:
        """Whether to go on. The messages go first, and then their pages are given back to the disk."""

        def delete() -> bool:
            with self._database as database:
                query = "DELETE FROM log WHERE rowid IN (SELECT rowid FROM log WHERE room = ? LIMIT ?)"
                return bool(database.execute(query, (room_id, STEP_ROWS)).rowcount)

        def shrink() -> bool:
            (before,) = self._database.execute("PRAGMA page_count").fetchone()
            self._database.executescript(f"PRAGMA incremental_vacuum({STEP_PAGES})")
            (after,) = self._database.execute("PRAGMA page_count").fetchone()
            if after == before:
                self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # or the text would linger there
            return bool(after < before)

        return self._with_reserve(delete) or self._with_reserve(shrink)

    def _with_reserve[Result](self, work: Callable[[], Result]) -> Result:
        """Gives up the reserve if the work fails without it."""
        with suppress(sqlite3.OperationalError):
            return work()
        self._reserve.release()
        self._database.execute("PRAGMA wal_checkpoint(PASSIVE)")  # after which the write-ahead log needn't grow
        return work()


def _page(saved: str | None, last_seq: int, waiting: list[Row]) -> Page:
    messages = [saved] if saved else []
    messages += [row.message for row in waiting]
    return Page(f"[{','.join(messages)}]", waiting[-1].seq if waiting else last_seq)
