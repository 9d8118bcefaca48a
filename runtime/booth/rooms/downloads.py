"""A room's whole text in one language. Sentences from before the language joined are translated on request."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

from booth.errors import Overloaded, Unavailable
from booth.interpreter import Interpreter
from booth.protocol import GlossaryTable
from booth.rooms import transcripts
from booth.rooms.store import RoomStore
from booth.rooms.transcripts import File, Gap
from booth.rooms.worker import Worker
from booth.scheduling.scheduler import Scheduler
from booth.text.formats import Format

PAGE_MESSAGES = 1000
CHORE_SENTENCES = 6  # beside live streams, which wait for each of its passes, it has only one
PATIENCE_SECONDS = 50  # under a proxy's usual minute
KEPT_FILES = 64
KEPT_BYTES = 64 << 20


async def read_glossary_note(store: RoomStore, room_id: str, source: str) -> GlossaryTable:
    table: GlossaryTable = json.loads(await store.note(room_id, f"glossary {source}") or "{}")
    return table


class _Written(NamedTuple):
    """A file, and the state of the room that it shows."""

    file: File
    hidden: list[int]
    seq: int
    read_at: float  # it has all that was logged before this time


class Downloads:
    """The source of rooms' transcripts and subtitles. A worker process writes them, and the last ones are kept."""

    def __init__(self, store: RoomStore, interpreter: Interpreter, scheduler: Scheduler) -> None:
        self._store = store
        self._interpreter = interpreter
        self._scheduler = scheduler
        self._worker = Worker()
        self._worker_lock = asyncio.Lock()
        self._locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()  # by room and language
        self._written: dict[tuple[str, str, Format], _Written] = {}  # the longest unused first

    def forget_files(self) -> None:
        """For when a new model may fill their gaps."""
        self._written = {}

    async def forget(self, room_id: str) -> None:
        async with self._worker_lock:
            self._written = {key: written for key, written in self._written.items() if key[0] != room_id}
            if self._worker.is_started:
                with suppress(Unavailable):  # a worker that has stopped holds nothing
                    await self._worker.run(transcripts.forget, room_id)

    async def file(self, room_id: str, language: str, kind: Format) -> File:
        """Those who ask at the same time share one. Cancelling it stops the translating, and keeps what is done."""
        asked_at = time.monotonic()
        key = room_id, language, kind
        try:
            async with (
                asyncio.timeout(PATIENCE_SECONDS) as patience,
                self._locks.setdefault((room_id, language), asyncio.Lock()),
            ):
                written = self._written.get(key)
                while not (written and await self._is_current(room_id, written, asked_at)):
                    written = await self._write(room_id, language, kind, patience)
                self._keep(key, written)
        except TimeoutError:
            raise Overloaded("The earlier part of the talk is still being translated. Ask again to go on.") from None
        return written.file

    async def _is_current(self, room_id: str, written: _Written, asked_at: float) -> bool:
        if (await self._store.get(room_id)).hidden != written.hidden:
            return False
        return written.read_at >= asked_at or not await self._store.read(room_id, written.seq, 1)

    def _keep(self, key: tuple[str, str, Format], written: _Written) -> None:
        kept = self._written
        kept.pop(key, None)
        kept[key] = written
        while len(kept) > KEPT_FILES or sum(len(each.file.data) for each in kept.values()) > KEPT_BYTES:
            del kept[next(iter(kept))]

    async def _write(self, room_id: str, language: str, kind: Format, patience: asyncio.Timeout) -> _Written:
        read_at = time.monotonic()
        hidden = (await self._store.get(room_id)).hidden
        async with self._opened(room_id) as seq:
            gaps = await self._worker.run(transcripts.gaps, room_id, language, hidden)
        translations = await self._fill(room_id, language, gaps)
        patience.reschedule(None)  # the next request could go on with the work above, but not with what follows
        async with self._opened(room_id, up_to=seq):
            file = await self._worker.run(transcripts.write, room_id, language, kind, hidden, translations)
        return _Written(file, hidden, seq, read_at)

    @asynccontextmanager
    async def _opened(self, room_id: str, up_to: int | None = None) -> AsyncIterator[int]:
        """Takes the worker, once it has the room's log at least that far, or whole. Gives the `seq` that it reaches."""
        async with self._worker_lock:
            seq = await self._worker.run(transcripts.open_log, room_id)
            while up_to is None or seq < up_to:
                page = await self._store.page(room_id, seq, PAGE_MESSAGES)
                if page.last_seq == seq:
                    break
                await self._worker.run(transcripts.add, room_id, page)
                seq = page.last_seq
            yield seq

    async def _fill(self, room_id: str, language: str, gaps: list[Gap]) -> dict[str, str]:
        """The translations that the log lacks, by segment number. Those of final segments are kept beside it."""
        note = f"translations {language}"
        kept: dict[str, str] = json.loads(await self._store.note(room_id, note) or "{}")
        routes = self._interpreter.routes
        wanted: dict[str, list[Gap]] = defaultdict(list)
        for gap in gaps:
            source = next((code for code in gap.texts if language in routes.targets(code, spoken=False)), None)
            if source and str(gap.number) not in kept:
                wanted[source].append(gap)
        open_ones: dict[str, str] = {}
        known = len(kept)
        try:
            for source, waiting in wanted.items():
                glossary = await read_glossary_note(self._store, room_id, source)
                translate = partial(self._interpreter.translate_text, source=source, target=language, glossary=glossary)
                await asyncio.to_thread(translate, [])  # loads the models
                while waiting:
                    count = 1 if self._scheduler.count(is_live=True) else CHORE_SENTENCES
                    own = waiting[:count]
                    del waiting[:count]
                    chore = self._scheduler.when_spare(partial(translate, [gap.texts[source] for gap in own]))
                    for gap, text in zip(own, await asyncio.wrap_future(chore), strict=True):
                        (kept if source in gap.final else open_ones)[str(gap.number)] = text
        finally:
            if len(kept) > known:
                await asyncio.shield(self._store.set_note(room_id, note, json.dumps(kept)))
        return kept | open_ones
