"""What Booth at commit b60310f wrote must open whole, and serve without PyTorch."""

import json
import lzma
import sys
import tarfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from redis import Redis

from booth_bench.servers import started
from tests.helpers import seconds, text_of, texts
from tests.programs import redis_server
from tests.talks import download, listening, speak

HERE = Path(__file__).parent
KEY = "the key of the old rooms"
WITHOUT_PYTORCH = (
    "import sys; sys.modules.update(dict.fromkeys(['torch', 'transformers', 'onnx'])); import booth.__main__"
)


def unpacked(name):
    return lzma.decompress((HERE / f"{name}.xz").read_bytes())


@pytest.fixture(params=["sqlite", "redis"])
def old(request, tmp_path):
    """A server on the old bundles and the old rooms, and what the old server said of those."""
    options = ["--key", KEY, "--data-dir", str(tmp_path), "--whisper", "none"]
    for role in "recognizer", "translator":
        with tarfile.open(HERE / f"{role}.tar.xz") as archive:
            archive.extractall(tmp_path, filter="data")
        options += [f"--{role}", str(tmp_path / role)]
    with ExitStack() as stack:
        if request.param == "sqlite":
            (tmp_path / "rooms.sqlite").write_bytes(unpacked("rooms.sqlite"))
        else:
            url = stack.enter_context(redis_server(tmp_path))
            options += ["--redis", url]
            redis = stack.enter_context(Redis.from_url(url, protocol=2))
            for command in json.loads(unpacked("redis.json")):
                redis.execute_command(*command)
        command = [sys.executable, "-c", WITHOUT_PYTORCH, "serve", *options, "--port"]
        server = stack.enter_context(started(lambda port: [*command, str(port)], "/readyz"))
        yield server.url, json.loads(unpacked("expected.json"))[request.param]


@pytest.mark.heavy
async def test_old_rooms_open_whole_and_their_talk_goes_on_with_old_bundles(old, sample):
    server, rooms = old
    for room in rooms:
        room["id"] = room["state"]["id"]
        state = httpx.get(f"{server}/v1/rooms/{room['id']}").json()
        for name in room["state"].keys() - {"available"}:  # which depends on the server's models and rules
            assert state[name] == room["state"][name]
        for language, document in room["json"].items():
            assert document["segments"]
            assert json.loads(download(server, room, language, "json")) == document

    keynote = rooms[0]
    assert [each["segment"] for each in keynote["json"]["en"]["segments"]] == [0, 2]  # since 1 is hidden
    async with listening(server, keynote, "en", after=0) as events:
        history = texts(events, "en")
        assert text_of(history).strip() == keynote["json"]["en"]["text"]
    said = await speak(server, seconds(sample, 0, 3), keynote)
    assert text_of(said, "en") and text_of(said, "fr")
    first = texts(said, "en")[0]
    assert (first.seq > history[-1].seq, first.segment > history[-1].segment) == (True, True)
