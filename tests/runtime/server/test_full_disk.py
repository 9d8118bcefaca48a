"""A server whose data folder is a small file system in memory, which really fills."""

import asyncio
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from booth.rooms.reserve import RESERVE_BYTES
from booth.rooms.room import Room
from booth.rooms.sqlite import SqliteStore
from booth_bench.servers import started
from tests.programs import program
from tests.scripted import spoken
from tests.talks import download, kinds, listening, new_room, speak, until

TALK = "Foxes often chase hares. Geese never greet toads."
LONG_ROOM_BYTES = 10 << 20  # more than the reserve, so it can't be deleted in one piece


class Disk:
    """It is mounted in a namespace of its own, which needs no privileges."""

    def __init__(self, holder, folder):
        self.seen_from_outside = Path(f"/proc/{holder.pid}/root{folder}")
        self._enter = [program("nsenter"), "--target", str(holder.pid), "--user", "--mount", "--preserve-credentials"]
        self._folder = folder

    @property
    def free(self):
        return shutil.disk_usage(self.seen_from_outside).free

    def fill(self):
        with suppress(OSError), (self.seen_from_outside / "filler").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(1 << 16))

    def server(self, options):
        command = [*self._enter, sys.executable, "-m", "booth", "serve", "--data-dir", str(self._folder), *options]
        return started(lambda port: [*command, "--port", str(port)], "/readyz")


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    script = f'mount -t tmpfs -o size={RESERVE_BYTES + 4 * LONG_ROOM_BYTES} tmpfs "$0" && echo mounted && exec cat'
    command = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("This system allows no mounts in a user's namespace")
        yield Disk(holder, folder)


async def write_long_room(path):
    store = SqliteStore(path)
    room = Room()
    await store.open()
    await store.create(room)
    message = {"type": "text", "language": "en", "segment": 0, "commit": "a" * 1900, "final": False}
    await store.publish(room.id, [message] * (LONG_ROOM_BYTES // 2048))
    await store.close()
    return room.id


async def stop(server):
    server.process.send_signal(signal.SIGTERM)
    return await asyncio.to_thread(server.process.wait, 30)


async def test_what_is_confirmed_outlasts_a_restart_and_what_is_lost_is_reported(disk, toy_options, tmp_path):
    long_room = await write_long_room(tmp_path / "rooms.sqlite")
    shutil.copy(tmp_path / "rooms.sqlite", disk.seen_from_outside)
    with disk.server(toy_options) as server:
        room = new_room(server.url)
        path = f"/v1/rooms/{room['id']}"
        await speak(server.url, spoken(TALK), room)
        disk.fill()
        async with listening(server.url, room, "en") as events:
            hiding = httpx.delete(f"{server.url}{path}/segments/0")
            await until(lambda: kinds(events, "hide"))
        await speak(server.url, spoken("Moles greet wrens."), room)
        closing = httpx.patch(f"{server.url}{path}", json={"closed": True})
        for refusal in hiding, closing:
            assert (refusal.status_code, "could not be saved" in refusal.json()["error"]["message"]) == (503, True)
        assert httpx.get(f"{server.url}{path}").json()["closed"]
        assert httpx.post(f"{server.url}/v1/rooms").status_code == 503
        assert len(httpx.get(f"{server.url}/v1/rooms").json()["rooms"]) == 2

        httpx.delete(f"{server.url}/v1/rooms/{long_room}", timeout=60).raise_for_status()
        assert disk.free > 0.9 * LONG_ROOM_BYTES
        httpx.delete(f"{server.url}{path}/segments/0").raise_for_status()

        disk.fill()
        assert httpx.patch(f"{server.url}{path}", json={"title": "Lost"}).status_code == 503
        assert await stop(server) == 1
        assert "Not everything could be saved" in server.printed()
        assert "Traceback" not in server.printed()

    disk.fill()
    with disk.server(toy_options) as server:
        assert download(server.url, room, "en") == "Geese never greet toads.\nMoles greet wrens.\n"
        assert httpx.get(f"{server.url}{path}").json()["closed"]
        httpx.delete(f"{server.url}{path}").raise_for_status()
        assert await stop(server) == 0
