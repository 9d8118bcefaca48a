"""Limits, admission and malformed messages, on a server with tiny models and a cap on its memory."""

import asyncio
import json
import random
import socket
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

import httpx
import pytest
import websockets

from booth.families.t5.translator import T5Translator
from booth.inference.bundle import Bundle
from booth.inference.devices import CPU
from booth.inference.placement import PlacedBundle
from booth.jobs import complete
from booth.translation.translator import TranslationRequest
from booth_bench.servers import booth_server
from booth_bench.soak import read_metrics
from booth_client import ServerError, connect
from tests.helpers import pcm16, write_media
from tests.sockets import MIB, START, cap_memory, dial, mutated, outcome
from tests.talks import new_room, until


@pytest.fixture(scope="module")
def capped(tiny_options):
    limits = "--max-upload-mb", "1", "--max-connections", "100", "--idle-seconds", "2"
    with booth_server(*tiny_options, *limits) as server:
        cap_memory(server, 700 * MIB)
        yield server
        assert "Traceback" not in server.printed(), server.printed()[-5000:]


@pytest.mark.parametrize(
    ("message", "code", "cause"),
    [
        (START | {"sample_rate": 192_001}, "bad_message", "sample_rate"),
        (START | {"channels": 9}, "bad_message", "channels"),
        (START | {"targets": ["fr"] * 33}, "too_large", "targets"),
        (START | {"glossary": {"fr": {f"term {number}": None for number in range(5001)}}}, "too_large", "5000"),
        (START | {"glossary": {"fr": {"term": "x" * 201}}}, "too_large", "200"),
        (START | {"glossary": {"Elvish!": {}}}, "bad_message", "no language"),
        (START | {"source": "x" * 5 * MIB}, "too_large", "4 MiB"),
        (START | {"resume": {"stream_id": "gone", "samples": 0, "after": 0}}, "cannot_resume", "no longer has"),
        (START, "idle_timeout", "Nothing came for 2 s"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_stream_past_a_limit_is_refused(capped, message, code, cause):
    error, _ = await outcome(capped, message)
    assert error["code"] == code
    assert cause in error["message"]


@pytest.mark.parametrize(
    ("text", "last"),
    [(" 漢" * 1900, "too_large"), (" 漢" * 1000, "done"), ("漢" * 3900, "done")],
    ids=["too many words", "the most words", "no spaces"],
)
async def test_an_open_translation_of_any_length_is_resumed_or_refused_under_the_cap(capped, text, last):
    said = {"segment": 0, "draft": "", "final": False, "start": 0, "end": 1}
    history = [said | {"language": "en", "commit": "So we"}, said | {"language": "fr", "commit": text}]
    resume = {"stream_id": "gone", "samples": 16_000, "after": 2, "history": history}
    event, _ = await outcome(capped, START | {"targets": ["fr"], "resume": resume}, {"type": "end"})
    assert event.get("code", event["type"]) == last


def test_a_forced_start_that_nothing_may_follow_is_not_decoded(tiny_bundles, monkeypatch):
    translator = T5Translator(PlacedBundle(Bundle.open(tiny_bundles["translator"]), CPU))
    asked = []
    decode = translator.decoder.decode
    monkeypatch.setattr(translator.decoder, "decode", lambda requests: asked.extend(requests) or decode(requests))
    for length in 3, 900:
        complete(translator.translate(TranslationRequest("So we went home.", "en", "fr", [5] * length)))
    assert {len(request.forced) for request in asked} == {3}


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


async def test_streams_are_admitted_by_the_cost_that_was_measured_at_start(tiny_options):
    with booth_server(*tiny_options) as server:
        cost = read_metrics(server)["booth_model_cost"]
        async with AsyncExitStack() as stack:
            for _ in range(int(1 / cost)):
                await stack.enter_async_context(connect(server.url, source="en", targets=["fr"]))
            with pytest.raises(ServerError) as refusal:
                await stack.enter_async_context(connect(server.url, source="en", targets=["fr"]))
            assert (refusal.value.code, refusal.value.retry_after) == ("overloaded", 10)
            assert 1 - cost < read_metrics(server)["booth_load"] <= 1
        assert read_metrics(server)["booth_refusals_total"] == 1


def _message(choose, valid, audio):
    message, roll = choose.choice(valid), choose.random()
    if roll < 0.2:
        return choose.choice([audio[: choose.randrange(len(audio))], choose.randbytes(choose.randrange(99))])
    text = json.dumps(message if roll < 0.5 else mutated(choose, message))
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
        messages = [json.dumps(opening if choose.random() < 0.5 else mutated(choose, opening)), audio]
        messages += [_message(choose, [*openings, *others * 3, ending], audio) for _ in range(8)]
        last, code = await outcome(capped, *messages, ending, path=path)
        assert code in (1000, 1008, 1009, 1013), (seed, last)

    for first in range(0, 1000, 4):
        await asyncio.gather(*map(converse, range(first, first + 4)))
        if first == 200:
            before = read_metrics(capped)
    await until(lambda: read_metrics(capped)["booth_streams"] == 0)
    after = read_metrics(capped)
    assert after["process_open_fds"] <= before["process_open_fds"] + 4
    assert after["process_resident_memory_bytes"] < before["process_resident_memory_bytes"] + 40 * MIB
