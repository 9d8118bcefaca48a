"""Downloads with the toy translator, the real worker process, and a scheduler whose chores the test runs."""

import asyncio
import os
from concurrent.futures import Future
from types import SimpleNamespace

import psutil
import pytest
from fastapi import FastAPI
from starlette.requests import ClientDisconnect

from booth.errors import Unavailable, UnknownRoom
from booth.interpreter import Interpreter
from booth.rooms import downloads as downloads_module
from booth.rooms.downloads import CHORE_SENTENCES, Downloads
from booth.rooms.room import Room
from booth.rooms.sqlite import SqliteStore
from booth.rooms.worker import Worker
from booth.server.room_routes import room_routes
from tests.talks import until


class Chores:
    def __init__(self):
        self.live_streams = 0
        self.waiting = asyncio.Queue()

    def count(self, is_live):
        return self.live_streams

    def when_spare(self, chore):
        future = Future()
        self.waiting.put_nowait((chore, future))
        return future

    async def run_next(self):
        chore, future = await asyncio.wait_for(self.waiting.get(), 60)
        future.set_result(chore())
        return future.result()


@pytest.fixture(scope="module")
def worker():
    return Worker()


@pytest.fixture
async def talk(toys, worker, tmp_path, monkeypatch):
    """A room with English text, and French that is yet to be translated. `calls` are those of the worker."""
    calls = []

    async def run(work, *arguments):
        calls.append(work.__name__)
        return await Worker.run(worker, work, *arguments)

    monkeypatch.setattr(worker, "run", run)
    monkeypatch.setattr(downloads_module, "Worker", lambda: worker)
    store = SqliteStore(tmp_path / "rooms.sqlite")
    room = Room(languages=["en", "fr"])
    chores = Chores()
    await store.open()
    await store.create(room)
    await store.publish(room.id, [sentence(number) for number in range(20)])
    downloads = Downloads(store, Interpreter(*toys, device="cpu", whisper="none"), chores)
    yield SimpleNamespace(store=store, id=room.id, chores=chores, downloads=downloads, calls=calls)
    await store.close()


def sentence(segment):
    word = {"text": f" Number{segment}.", "start": segment, "end": segment + 1}
    fields = {"language": "en", "segment": segment, "commit": word["text"], "draft": "", "final": True}
    return {"type": "text", **fields, "start": word["start"], "end": word["end"], "words": [word]}


async def test_a_file_is_written_once_until_text_is_added_or_hidden(talk):
    files = await asyncio.gather(*(talk.downloads.file(talk.id, "en", "txt") for _ in range(5)))
    assert {*files} == {await talk.downloads.file(talk.id, "en", "txt")}
    assert talk.calls.count("write") == 1
    await talk.store.publish(talk.id, [sentence(20)])
    assert (await talk.downloads.file(talk.id, "en", "txt")).data == files[0].data + b"Number20.\n"
    await talk.store.change(talk.id, lambda room: room.hidden.append(20))
    assert await talk.downloads.file(talk.id, "en", "txt") == files[0]
    await talk.store.delete(talk.id)
    with pytest.raises(UnknownRoom):
        await talk.downloads.file(talk.id, "en", "txt")


async def test_the_kept_files_are_bounded(talk, monkeypatch):
    text = await talk.downloads.file(talk.id, "en", "txt")
    monkeypatch.setattr(downloads_module, "KEPT_BYTES", len(text.data))
    for kind in "srt", "srt", "txt", "txt":
        await talk.downloads.file(talk.id, "en", kind)
    assert talk.calls.count("write") == 4


async def test_a_sentence_that_is_hidden_during_a_download_is_left_out(talk):
    download = asyncio.create_task(talk.downloads.file(talk.id, "fr", "txt"))
    await talk.chores.run_next()
    await talk.store.change(talk.id, lambda room: room.hidden.append(0))
    for _ in range(3):
        await talk.chores.run_next()
    assert (await download).data.decode().split() == [f"Number{number}"[::-1] + "." for number in range(1, 20)]


async def test_translating_stops_when_the_client_leaves_and_goes_on_from_there(talk):
    loaded = asyncio.Event()
    loaded.set()
    app = FastAPI()
    service = SimpleNamespace(store=talk.store, downloads=talk.downloads, loaded=loaded, rooms=None, access=None)
    app.include_router(room_routes(service))
    path = f"/v1/rooms/{talk.id}/transcript"
    scope = {"type": "http", "method": "GET", "path": path, "query_string": b"language=fr", "headers": []}
    incoming = asyncio.Queue()
    request = asyncio.create_task(app(scope, incoming.get, asyncio.Queue().put))
    assert len(await talk.chores.run_next()) == CHORE_SENTENCES
    _, second = await talk.chores.waiting.get()
    incoming.put_nowait({"type": "http.disconnect"})
    with pytest.raises(ClientDisconnect):
        await request
    await until(second.cancelled, 10)
    assert talk.chores.waiting.empty()

    talk.chores.live_streams = 1
    download = asyncio.create_task(talk.downloads.file(talk.id, "fr", "txt"))
    for number in range(CHORE_SENTENCES, 20):
        assert await talk.chores.run_next() == [f"Number{number}"[::-1] + "."]
    assert (await download).sentences == 20


async def test_a_worker_that_was_killed_is_replaced(talk, worker):
    psutil.Process(await worker.run(os.getpid)).kill()
    with pytest.raises(Unavailable, match="Ask again"):
        await talk.downloads.file(talk.id, "en", "txt")
    assert (await talk.downloads.file(talk.id, "en", "txt")).sentences == 20
