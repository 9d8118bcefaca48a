"""Limits, admission and malformed messages, on a server with tiny models and a cap on its memory."""

import asyncio
import json
import random
import socket
from contextlib import AsyncExitStack, suppress
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
import websockets

from booth_bench.servers import booth_server
from booth_bench.soak import read_metrics
from booth_client import ServerError, connect
from tests.helpers import pcm16, write_media
from tests.talks import new_room, speak, until

START = {"type": "start", "source": "en"}
MIB = 1 << 20


@pytest.fixture(scope="module")
def capped(tiny_options):
    limits = "--max-upload-mb", "1", "--max-connections", "100", "--idle-seconds", "2"
    with booth_server(*tiny_options, *limits) as server:
        server.process.rlimit(psutil.RLIMIT_DATA, (server.process.memory_info().data + 700 * MIB,) * 2)
        yield server
        assert "Traceback" not in server.printed(), server.printed()[-5000:]


def dial(server, path="/v1/stream"):
    return websockets.connect(server.url.replace("http", "ws") + path, max_size=None, compression=None)


async def outcome(server, *messages, path="/v1/stream"):
    """The last event, and the close code."""
    last = {}
    async with asyncio.timeout(30), dial(server, path) as opened:
        with suppress(websockets.ConnectionClosed):
            for message in messages:
                await opened.send(json.dumps(message) if isinstance(message, dict) else message)
        with suppress(websockets.ConnectionClosed):
            async for message in opened:
                last = json.loads(message)
    return last, opened.close_code


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (START | {"sample_rate": 192_001}, "sample_rate"),
        (START | {"channels": 9}, "channels"),
        (START | {"targets": ["fr"] * 33}, "targets"),
        (START | {"glossary": {"fr": {f"term {number}": None for number in range(5001)}}}, "5000"),
        (START | {"glossary": {"fr": {"term": "x" * 201}}}, "200"),
        (START | {"glossary": {"Elvish!": {}}}, "no language"),
        (START | {"source": "x" * 5 * MIB}, "4 MiB"),
        (START | {"resume": {"stream_id": "gone", "samples": 0, "after": 0}}, "no longer has"),
        (START, "Nothing came for 2 s"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_stream_past_a_limit_is_refused(capped, message, cause):
    assert cause in (await outcome(capped, message))[0]["message"]


async def test_a_message_past_16_mib_closes_the_socket(capped):
    assert (await outcome(capped, START, bytes(16 * MIB + 1)))[1] in (1009, 1006)  # 1006 if it was still sending


async def test_a_paused_room_is_not_idle(capped):
    room = new_room(capped.url)
    async with dial(capped) as opened:
        await opened.send(json.dumps(START | {"room": room["id"], "key": room["speaker_key"]}))
        assert [json.loads(await opened.recv())["type"] for _ in range(2)] == ["ready", "keepalive"]


def test_a_body_past_its_limit_is_refused_before_it_is_read(capped):
    with socket.create_connection(("127.0.0.1", urlsplit(capped.url).port), timeout=10) as raw:
        raw.sendall(b"POST /v1/audio/translations HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n")
        assert b" 413 " in raw.recv(99)
    assert httpx.post(f"{capped.url}/v1/rooms", content=iter([bytes(MIB)] * 5)).status_code == 413


def test_an_upload_that_lasts_too_long_is_refused(capped, sample, tmp_path):
    flac = bytearray(write_media(tmp_path / "long.flac", sample, "flac").read_bytes())
    flac[22:26] = (13 * 3600 * 16_000).to_bytes(4)  # the header's count of samples
    response = httpx.post(f"{capped.url}/v1/audio/transcriptions", files={"file": bytes(flac)})
    assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")


async def test_connections_past_the_limit_are_refused(capped):
    async with AsyncExitStack() as stack:
        with pytest.raises(websockets.InvalidStatus, match="503"):
            for _ in range(101):
                await stack.enter_async_context(dial(capped))


async def test_streams_are_admitted_by_the_measured_load(tiny_options, sample):
    """At first a server assumes the default models. Tiny ones soon prove cheaper."""

    async def admitted():
        async with AsyncExitStack() as stack:
            for count in range(64):
                try:
                    await stack.enter_async_context(connect(server.url, source="en", targets=["fr"]))
                except ServerError as error:
                    assert (error.code, error.retry_after) == ("overloaded", 10)
                    assert read_metrics(server)["booth_load"] > 0.7
                    return count
        return 64

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOOTH_THREADS", "1")
        with booth_server(*tiny_options) as server:
            assert await admitted() == 4
            for _ in range(12):
                await asyncio.gather(*(speak(server.url, sample[:40_000], latency="low") for _ in range(4)))
            assert await admitted() > 4
            assert read_metrics(server)["booth_refusals_total"] == 2


def _value(choose, depth=0):
    plain = [None, True, -1, 0, 1, 2**70, 1e308, "", "en", "fr", "auto", "*", "\0", "\ud800", "é" * 300, "end", "start"]
    if depth > 1 or choose.random() < 0.7:
        return choose.choice(plain)
    items = [_value(choose, depth + 1) for _ in range(choose.randrange(3))]
    return items if choose.random() < 0.5 else {str(_value(choose, 2)): item for item in items}


def _mutated(choose, message):
    if not isinstance(message, dict | list) or not message or choose.random() < 0.1:
        return _value(choose)
    message, place = message.copy(), choose.choice(list(message) if isinstance(message, dict) else range(len(message)))
    message[place] = _mutated(choose, message[place])
    return message


def _message(choose, valid, audio):
    message, roll = choose.choice(valid), choose.random()
    if roll < 0.2:
        return choose.choice([audio[: choose.randrange(len(audio))], choose.randbytes(choose.randrange(99))])
    text = json.dumps(message if roll < 0.5 else _mutated(choose, message))
    return text[: choose.randrange(len(text))] if roll > 0.95 else text


async def test_ten_thousand_malformed_or_misordered_messages(capped, sample):
    room, audio = new_room(capped.url), pcm16(sample[:20_000])
    said = {"language": "en", "segment": 3, "commit": "So", "draft": "", "final": False, "start": 0, "end": 1}
    history = [said | {"words": [{"text": "So", "start": 0, "end": 1}]}, said | {"language": "fr"}]
    resume = {"stream_id": "a", "samples": 100, "after": 2, "history": history}
    starts = [
        START | {"targets": ["fr"], "glossary": {"fr": {"so": "donc"}}, "latency": "low", "channels": 1},
        START | {"targets": ["fr"], "resume": resume},
        START | {"room": room["id"], "key": room["speaker_key"], "targets": ["fr"]},
    ]
    update = {
        "type": "session.update",
        "session": {"audio": {"output": {"language": "fr"}, "input": {"transcription": {}}}},
    }
    protocols = [
        ("/v1/stream", starts, [{"type": "flush"}, {"type": "keepalive"}], {"type": "end"}),
        (
            "/v1/realtime/translations",
            [update],
            [{"type": "session.input_audio_buffer.append", "audio": "AAAA"}],
            {"type": "session.close"},
        ),
        ("/", [{"sample_rate": 8000, "source_lang": "en", "target_lang": "fr"}], [{"end_of_stream": True}], "not JSON"),
    ]

    async def converse(seed):
        path, openings, others, ending = (choose := random.Random(seed)).choice(protocols + protocols[:1])
        opening = choose.choice(openings)
        messages = [json.dumps(opening if choose.random() < 0.5 else _mutated(choose, opening)), audio]
        messages += [_message(choose, [*openings, *others * 3, ending], audio) for _ in range(8)]
        last, code = await outcome(capped, *messages, ending, path=path)
        assert code in (1000, 1008, 1013), (seed, last)

    for first in range(0, 1000, 4):
        await asyncio.gather(*map(converse, range(first, first + 4)))
        if first == 200:
            before = read_metrics(capped)
    await until(lambda: read_metrics(capped)["booth_streams"] == 0)
    after = read_metrics(capped)
    assert after["process_open_fds"] <= before["process_open_fds"] + 4
    assert after["process_resident_memory_bytes"] < before["process_resident_memory_bytes"] + 40 * MIB
