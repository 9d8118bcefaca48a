"""The room log's file: on a full disk, under a second server, and damaged."""

import asyncio
import shutil
import sqlite3
from contextlib import asynccontextmanager, closing

import pytest
from typer import Typer
from typer.testing import CliRunner

from booth.cli.recover import recover
from booth.errors import BadFile, BoothError, Unavailable
from booth.rooms import reserve, unsaved
from booth.rooms.log_file import SCHEMA
from booth.rooms.recovery import REBUILT_TITLE, recover_log
from booth.rooms.room import Room
from booth.rooms.sqlite import STEP_ROWS, SqliteStore

PAGE_BYTES = 4096
NOTE = '"' + "a long note " * 1000 + '"'


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(reserve, "RESERVE_BYTES", PAGE_BYTES)  # since these tests open many logs
    return tmp_path / "rooms.sqlite"


@asynccontextmanager
async def opened(path):
    store = SqliteStore(path)
    await store.open()
    try:
        yield store
    finally:
        await store.close()


def sentence(segment, commit=None):
    fields = {"language": "en", "segment": segment, "commit": commit or f" Sentence {segment}.", "draft": ""}
    return {"type": "text", **fields, "final": True, "start": 0, "end": 0}


def segments(messages):
    return [message["segment"] for message in messages if message["type"] == "text"]


async def limit_pages(store, count):
    """SQLite's own way to be full. The limit is never less than the file."""
    await store._run(store._database.execute, f"PRAGMA max_page_count = {count}")


async def test_on_a_full_disk_it_serves_from_memory_and_saves_later(path):
    room = Room()
    count = 2 * STEP_ROWS + 2
    async with opened(path) as store:
        await store.create(room)
        await store.publish(room.id, [sentence(0)])
        await limit_pages(store, 1)
        seqs = await store.publish(room.id, [sentence(number) for number in range(1, count)])
        await store.change(room.id, lambda room: room.add_languages(["fr"]))
        assert "disk is full" in store.fault
        with pytest.raises(Unavailable, match="could not be saved"):
            await store.confirm()
        assert (await store.get(room.id)).languages == ["fr"]
        assert segments(await store.read(room.id, 0, 3)) == [0, 1, 2]
        assert segments(await store.read(room.id, seqs[3], 2)) == [5, 6]
        assert segments(await store.tail(room.id, 2)) == [count - 2, count - 1]
        await limit_pages(store, 99999)
        await store.confirm()
        assert store.fault is None
    async with opened(path) as store:
        assert segments(await store.read(room.id, 0, 9999)) == list(range(count))
        assert (await store.get(room.id)).languages == ["fr"]


async def test_unsaved_text_is_bounded_and_its_loss_is_reported_even_once_there_is_space(path, monkeypatch):
    monkeypatch.setattr(unsaved, "MAX_UNSAVED_BYTES", 30_000)
    room = Room()
    store = SqliteStore(path)
    await store.open()
    await store.create(room)
    await limit_pages(store, 1)
    for number in range(10):
        await store.publish(room.id, [sentence(number, "a" * 9000)])
    await store.set_note(room.id, "name", NOTE)
    assert segments(await store.read(room.id, 0, 99)) == [7, 8, 9]
    assert await store.note(room.id, "name") is None
    assert "being lost" in store.fault
    await limit_pages(store, 99999)
    with pytest.raises(BoothError, match="pieces of text: 8"):
        await store.close()
    async with opened(path) as store:
        assert segments(await store.read(room.id, 0, 99)) == [7, 8, 9]


@pytest.mark.parametrize("can_shrink", [True, False])
async def test_deleting_shrinks_the_file_and_lets_other_rooms_write_meanwhile(path, can_shrink):
    if not can_shrink:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(SCHEMA)
    long = Room()
    live = Room()
    async with opened(path) as store:
        await store.create(long)
        await store.create(live)
        await store.publish(long.id, [sentence(number, "secret " * 100) for number in range(8 * STEP_ROWS)])
        deleting = asyncio.create_task(store.delete(long.id))
        await asyncio.sleep(0)
        await store.publish(live.id, [sentence(0)])
        assert await store.tail(long.id, 1)  # so the write didn't wait for the whole deletion
        await deleting
        files = list(path.parent.glob("rooms.sqlite*"))
        assert sum(file.stat().st_size for file in files) < 100_000
        assert not any(b"secret" in file.read_bytes() for file in files)


async def test_a_deletion_that_was_cut_short_is_finished_at_the_next_start(path):
    room = Room()
    async with opened(path) as store:
        await store.create(room)
        await store.publish(room.id, [sentence(0, "secret")])
        await store._run(store._delete_record, room.id)
    assert b"secret" in path.read_bytes()
    async with opened(path):
        assert b"secret" not in path.read_bytes()


async def test_one_server_has_the_log_at_a_time(path):
    async with opened(path):
        with pytest.raises(BadFile, match=r"Another Booth is using.*--data-dir"):
            await SqliteStore(path).open()
        with pytest.raises(BadFile, match="Another Booth is using"):
            recover_log(path)
    async with opened(path) as store:
        assert await store.rooms() == []


async def test_a_newer_format_is_refused(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(BadFile, match="Upgrade Booth"):
        await SqliteStore(path).open()


async def write_talk(store):
    room = Room(title="Keynote", languages=["en"], hidden=[3])
    await store.create(room)
    await store.set_note(room.id, "name", NOTE)
    await store.publish(room.id, [*map(sentence, range(100)), {"type": "hide", "segment": 3}])
    return room


async def recovered(path):
    """The damage must be named, and the damaged file must outlast both that and the recovery."""
    damaged = path.read_bytes()
    with pytest.raises(BadFile, match=r"is damaged.*booth recover --data-dir"):
        await SqliteStore(path).open()
    recovery = recover_log(path)
    assert (recovery.kept_in / path.name).read_bytes() == damaged
    return recovery


async def test_whichever_page_is_zeroed_recovery_loses_only_what_was_on_it(path, tmp_path):
    async with opened(path) as store:
        room = await write_talk(store)
    whole = path.read_bytes()
    titles = set()
    for start in range(0, len(whole), PAGE_BYTES):
        page = whole[start : start + PAGE_BYTES]
        damaged = tmp_path / str(start) / path.name
        damaged.parent.mkdir()
        damaged.write_bytes(whole[:start] + bytes(PAGE_BYTES) + whole[start + PAGE_BYTES :])
        await recovered(damaged)
        async with opened(damaged) as store:
            spared = [number for number in range(100) if f" Sentence {number}.".encode() not in page]
            assert set(spared) <= set(segments(await store.read(room.id, 0, 999)))
            assert await store.note(room.id, "name") == (None if b"a long note" in page else NOTE)
            found = await store.get(room.id)
            assert (found.languages, found.hidden) == (["en"], [3])
            assert found.closed == (found.title == REBUILT_TITLE)
            titles.add(found.title)
            assert await store.publish(room.id, [sentence(100)]) > [101]
            await store.confirm()
        shutil.rmtree(damaged.parent)
    assert titles == {"Keynote", REBUILT_TITLE}


async def test_a_log_that_was_cut_short_keeps_its_start(path):
    async with opened(path) as store:
        room = await write_talk(store)
    path.write_bytes(path.read_bytes()[: -2 * PAGE_BYTES - 100])
    assert 0 < (await recovered(path)).messages < 100
    async with opened(path) as store:
        assert segments(await store.read(room.id, 0, 3)) == [0, 1, 2]


async def test_an_emptied_log_is_recovered_from_the_write_ahead_log_of_a_killed_server(path, tmp_path):
    killed = tmp_path / "killed" / path.name
    killed.parent.mkdir()
    async with opened(path) as store:
        room = await write_talk(store)
        shutil.copy(f"{path}-wal", killed.parent)
    killed.touch()
    await recovered(killed)
    async with opened(killed) as store:
        assert await store.rooms() == [room]
        assert segments(await store.read(room.id, 0, 999)) == list(range(100))


def test_the_command_says_what_it_saved_and_leaves_a_whole_log_alone(path):
    app = Typer()
    app.command()(recover)
    arguments = ["--data-dir", str(path.parent)]
    assert "no room log" in str(CliRunner().invoke(app, arguments).exception)
    path.touch()
    assert "Rooms: 0. Pieces of text: 0." in CliRunner().invoke(app, arguments).stdout
    assert "is whole" in CliRunner().invoke(app, arguments).stdout
    assert len(list(path.parent.glob("damaged-*"))) == 1
