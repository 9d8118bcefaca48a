"""Writes this folder's files with an old Booth's code. See README.md."""

import asyncio
import json
import lzma
import os
import signal
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from redis import Redis

from booth.audio.files import read_audio
from booth.sample import SAMPLE
from booth_bench.random_models import export_tiny_models
from booth_bench.servers import booth_server
from booth_export import recognizers, word_lists
from tests.programs import redis_server
from tests.talks import download, new_room, speak

HERE = Path(__file__).resolve().parent
KEY = "the key of the old rooms"
HEADERS = {"Authorization": f"Bearer {KEY}"}


def write_bundles():
    """Short word lists, and a self-test on silence, keep them small."""
    word_lists.COMMON_WORDS = 300
    word_lists.LISTED_WORDS = 300
    recognizers.read_audio = lambda path: 0 * read_audio(path)
    for folder in map(Path, export_tiny_models(Path("tiny"))):
        with tarfile.open(HERE / f"{folder.name}.tar.xz", "w:xz") as archive:
            archive.add(folder, folder.name)


def hold_talks(server):
    """Gives what the server then says of each room."""
    keynote = new_room(server.url, key=KEY, title="Keynote «ü»", languages=["en", "fr"])
    for _ in range(3):
        asyncio.run(speak(server.url, read_audio(SAMPLE), keynote, glossary={"fr": {"heat pump": "pompe à chaleur"}}))
    httpx.delete(f"{server.url}/v1/rooms/{keynote['id']}/segments/1", headers=HEADERS).raise_for_status()
    workshop = new_room(server.url, key=KEY, title="Workshop", max_languages=3)
    asyncio.run(speak(server.url, read_audio(SAMPLE), workshop))
    changes = {"languages": ["en", "fr"], "closed": True, "blank": True}
    httpx.patch(f"{server.url}/v1/rooms/{workshop['id']}", json=changes, headers=HEADERS).raise_for_status()
    rooms = []
    for room in keynote, workshop:
        rooms.append(
            {
                "speaker_key": room["speaker_key"],
                "json": {code: json.loads(download(server.url, room, code, "json")) for code in ("en", "fr")},
                "state": httpx.get(f"{server.url}/v1/rooms/{room['id']}").json(),
            }
        )
    server.process.send_signal(signal.SIGTERM)
    server.process.wait()
    return rooms


def commands_for(redis):
    """Those that make its data again, in any version of Redis."""
    for key in redis.scan_iter():
        match redis.type(key):
            case "string":
                yield ["SET", key, redis.get(key)]
            case "hash":
                yield from (["HSET", key, *item] for item in redis.hgetall(key).items())
            case "stream":
                for entry, fields in redis.xrange(key):
                    yield ["XADD", key, entry, *(each for item in fields.items() for each in item)]


def write_rooms(folder):
    models = "--recognizer", "tiny/recognizer", "--translator", "tiny/translator", "--whisper", "none"
    with booth_server(*models, "--key", KEY, "--data-dir", folder) as server:
        expected = {"sqlite": hold_talks(server)}
    (HERE / "rooms.sqlite.xz").write_bytes(lzma.compress(Path("rooms.sqlite").read_bytes()))
    with redis_server(folder) as url, booth_server(*models, "--key", KEY, "--redis", url) as server:
        expected["redis"] = hold_talks(server)
        commands = list(commands_for(Redis.from_url(url, decode_responses=True, protocol=2)))
    (HERE / "redis.json.xz").write_bytes(lzma.compress(json.dumps(commands).encode()))
    (HERE / "expected.json.xz").write_bytes(lzma.compress(json.dumps(expected).encode()))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_bundles()
        write_rooms(scratch)
