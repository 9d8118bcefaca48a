"""A real server with the default models, and a client that knows only the documented protocol."""

import asyncio
import json
from contextlib import AsyncExitStack, suppress

import av
import httpx
import numpy as np
import pytest
import soxr
import websockets

from tests.helpers import FIRST_SECONDS, FIRST_SENTENCE, RATE, SAMPLE_WORDS, pcm16, seconds, silence, words

END = json.dumps({"type": "end"})


def start(**fields):
    return json.dumps({"type": "start", "source": "en", **fields})


def dial(server, **options):
    return websockets.connect(server.replace("http", "ws") + "/v1/stream", ping_interval=None, **options)


def frames(data, size=3200):
    return [data[first : first + size] for first in range(0, len(data), size)]


def joined(events, language="en"):
    return "".join(event["commit"] for event in events if event["type"] == "text" and event["language"] == language)


async def exchange(server, *messages):
    """Sends everything before it reads anything. Gives the events and the close code."""
    events = []
    async with asyncio.timeout(120), dial(server) as socket:
        with suppress(websockets.ConnectionClosed):
            for message in messages:
                await socket.send(message)
        with suppress(websockets.ConnectionClosed):
            async for message in socket:
                events += [event] if (event := json.loads(message))["type"] != "keepalive" else []
    return events, socket.close_code


def mulaw(samples):
    codec = av.CodecContext.create("pcm_mulaw", "w")
    codec.sample_rate, codec.layout, codec.format = 8000, "mono", "s16"
    frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm16(samples), "<i2")[None], format="s16", layout="mono")
    frame.sample_rate = 8000
    return b"".join(map(bytes, codec.encode(frame)))


def test_the_http_routes(server):
    assert httpx.get(f"{server}/healthz").status_code == 200
    assert httpx.get(f"{server}/readyz").json()["recognizer"]["precision"] == "int8"
    languages = httpx.get(f"{server}/v1/languages").json()["languages"]
    assert {"code": "en", "name": "English", "targets": ["de", "fr", "ro"]} in languages


async def test_a_whole_stream(server, sample):
    opening = start(source="en-GB", targets=["French", "deu", "fr", "en"])
    events, code = await exchange(server, opening, '{"type":"keepalive"}', *frames(pcm16(sample)), END)
    assert (events[0]["type"], events[0]["targets"], events[-1]["type"], code) == ("ready", ["fr", "de"], "done", 1000)
    assert words(joined(events)) == SAMPLE_WORDS
    assert "conférence" in joined(events, "fr")
    assert "Konferenz" in joined(events, "de")
    assert events[-1]["stats"]["words"] == len(SAMPLE_WORDS)
    assert events[-1]["stats"]["audio_seconds"] == pytest.approx(len(sample) / RATE, abs=0.01)


@pytest.mark.parametrize(
    ("fields", "encode", "size"),
    [
        ({"sample_rate": 8000}, pcm16, 320),
        ({"sample_rate": 22_050}, pcm16, 333),
        ({"sample_rate": 44_100, "encoding": "pcm_f32le"}, np.ndarray.tobytes, 4097),
        ({"sample_rate": 48_000, "channels": 2}, lambda x: pcm16(np.stack([0 * x, x], axis=1)), 1_920_000),
        ({"sample_rate": 8000, "encoding": "pcm_mulaw"}, mulaw, 160),
        ({"sample_rate": 8000}, pcm16, 1),
    ],
)
async def test_every_audio_format_gives_the_same_words(server, sample, fields, encode, size):
    samples = seconds(sample, 0, FIRST_SECONDS) if size == 1 else sample
    data = encode(soxr.resample(samples, RATE, fields["sample_rate"]))
    events, _ = await exchange(server, start(**fields), *frames(data, size), END)
    assert words(joined(events)) == (FIRST_SENTENCE if size == 1 else SAMPLE_WORDS)


async def test_an_empty_stream_ends_cleanly(server):
    events, code = await exchange(server, start(targets=["fr"]), b"", END)
    assert ([event["type"] for event in events], code) == (["ready", "done"], 1000)


async def test_an_hour_sent_at_once_by_a_client_that_reads_only_afterwards(server, sample):
    sentence = pcm16(np.concatenate([seconds(sample, 0, FIRST_SECONDS), silence(360 - FIRST_SECONDS)]))
    events, code = await exchange(server, start(targets=["fr"]), *[sentence] * 10, END)
    assert (words(joined(events)), code) == (FIRST_SENTENCE * 10, 1000)


async def test_pending_words_come_when_the_client_goes_quiet(server, sample):
    events = []
    async with asyncio.timeout(30), dial(server) as socket:
        await socket.send(start())
        await socket.send(pcm16(seconds(sample, 0, 1.05)))
        while words(joined(events)) != ["good", "morning"]:
            events.append(json.loads(await socket.recv()))


BAD = [
    (["hello"], "bad_message", "Invalid JSON"),
    (["[1]"], "bad_message", "object"),
    ([b"\0\0"], "bad_message", "must be start"),
    ([END], "bad_message", "must be start"),
    (['{"type":"start"}'], "bad_message", "source"),
    ([start(sample_rate=0)], "bad_message", "sample_rate"),
    ([start(samplerate=8000)], "bad_message", "samplerate"),
    ([start(encoding="mp3")], "bad_message", "pcm_s16le"),
    ([start(targets="fr")], "bad_message", "targets"),
    ([start(), start()], "bad_message", "already started"),
    ([start(), '{"type":"pause"}'], "bad_message", "pause"),
    ([start(source="xx")], "unsupported_language", "Available: af"),
    ([start(targets=["ja"])], "unsupported_language", "Available: de, fr, ro"),
    ([start(), b"RIFF\0\0\0\0WAVEfmt "], "bad_audio", "WAV"),
    ([start(encoding="pcm_f32le"), np.full(99, np.nan, "<f4").tobytes()], "bad_audio", "NaN"),
]


async def test_a_bad_message_is_named_and_other_streams_go_on(server, sample):
    bystander = asyncio.create_task(exchange(server, start(), *frames(pcm16(sample)), END))
    for messages, expected, cause in BAD:
        events, code = await exchange(server, *messages)
        assert (events[-1]["type"], events[-1]["code"], code) == ("error", expected, 1008)
        assert cause in events[-1]["message"]
    assert words(joined((await bystander)[0])) == SAMPLE_WORDS


async def test_speech_before_a_bad_message_is_not_lost(server, sample):
    events, _ = await exchange(server, start(), pcm16(seconds(sample, 0, FIRST_SECONDS)), "oops")
    assert (words(joined(events)), events[-1]["code"]) == (FIRST_SENTENCE, "bad_message")


async def test_streams_past_the_limit_are_refused_and_dropped_ones_make_room(server, sample):
    async with AsyncExitStack() as stack:
        sockets = [await stack.enter_async_context(dial(server)) for _ in range(6)]
        for socket in sockets:
            await socket.send(start())
            assert json.loads(await socket.recv())["type"] == "ready"
        (refusal,), code = await exchange(server, start())
        assert (refusal["code"], refusal["retry_after"], code) == ("overloaded", 10, 1013)
        await sockets[0].send(pcm16(sample) * 40)  # far more than the server buffers
        sockets[0].transport.abort()
        async with asyncio.timeout(60):
            while (await exchange(server, start(), END))[1] != 1000:  # noqa: ASYNC110
                await asyncio.sleep(0.2)


@pytest.mark.parametrize("origin", ["https://other.example", "null", "http://127.0.0.1:1", "https://talks.example.net"])
async def test_other_sites_pages_are_refused(server, origin):
    with pytest.raises(websockets.InvalidStatus, match="403"):
        await dial(server, origin=origin)


async def test_its_own_and_named_origins_are_admitted(server):
    for origin in server, "https://talks.example":
        async with dial(server, origin=origin) as socket:
            await socket.send(start())
            assert json.loads(await socket.recv())["type"] == "ready"


def test_a_site_that_points_its_own_name_here_is_refused(server):
    assert httpx.post(f"{server}/v1/rooms", headers={"Host": "other.example"}).status_code == 403
    assert httpx.post(f"{server}/v1/rooms", headers={"Origin": "https://other.example"}).status_code == 403
    named = httpx.get(f"{server}/v1/languages", headers={"Origin": "https://talks.example"})
    assert named.headers["access-control-allow-origin"] == "https://talks.example"


async def test_the_language_is_detected_and_a_glossary_applied(server, sample):
    opening = start(source="auto", targets=["fr"], glossary={"French": {"conference": "grand colloque"}})
    events, _ = await exchange(server, opening, *frames(pcm16(sample)), END)
    assert (events[0]["source"], events[1]["type"], events[1]["language"]) == ("auto", "language", "en")
    assert words(joined(events)) == SAMPLE_WORDS
    assert "grand colloque" in joined(events, "fr")


def test_routes_say_how_they_go_and_whether_they_were_measured(server):
    routes = {(each["source"], each["target"]): each for each in httpx.get(f"{server}/v1/languages").json()["routes"]}
    assert routes["zh", "fr"]["translators"] == ["openai/whisper-small", "google-t5/t5-base"]
    assert (routes["zh", "fr"]["through"], routes["zh", "fr"]["measured"], routes["ja", "fr"]["measured"]) == (
        ["en"],
        True,
        False,
    )
