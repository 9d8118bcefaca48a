"""Uploads through OpenAI's SDK, and glossary files, on the toy models."""

import asyncio
import random
import socket
import time
import zlib
from contextlib import AsyncExitStack, ExitStack, suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import numpy as np
import openai
import psutil
import pytest
from openai.types.audio import Transcription, TranscriptionTextDoneEvent, TranscriptionVerbose
from starlette.requests import Request

from booth.errors import BadFile, IdleTimeout, Overloaded
from booth.server import glossary_routes, upload_places
from booth.server.settings import MAX_UPLOADS
from booth.server.slow_response import SlowResponse
from booth_bench.servers import booth_server
from booth_bench.soak import read_metrics
from tests.helpers import write_media
from tests.oversized import flac_at, workbook
from tests.scripted import sentences, spoken

TEXT = "Foxes often chase hares."
LONG_TEXT = sentences(random.Random(0), 8)
MIB = 1 << 20
FORM_TYPE = "multipart/form-data; boundary=b"
FORM_START = b'--b\r\nContent-Disposition: form-data; name="file"; filename="talk.wav"\r\n\r\n'
FORM_END = b"\r\n--b--\r\n"
IMPATIENT = {"x-stainless-read-timeout": "0"}  # every job outlasts it, while the SDK's own timeout stays long


@pytest.fixture(scope="module")
def toy_server(toy_options):
    with booth_server(*toy_options) as server:
        server.process.rlimit(psutil.RLIMIT_DATA, (server.process.memory_info().data + 700 * MIB,) * 2)
        yield server
        assert "Traceback" not in server.printed(), server.printed()[-5000:]


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return write_media(tmp_path_factory.mktemp("talk") / "talk.wav", spoken(TEXT), "pcm_s16le")


@pytest.fixture(scope="module")
def long_talk(tmp_path_factory):
    return write_media(tmp_path_factory.mktemp("talk") / "talk.wav", spoken(LONG_TEXT), "pcm_s16le")


@pytest.fixture
def requests():
    return []


@pytest.fixture
def transcriptions(toy_server, requests):
    http = openai.DefaultHttpxClient(event_hooks={"request": [requests.append]})
    with openai.OpenAI(base_url=f"{toy_server.url}/v1", api_key="unused", http_client=http) as client:
        yield client.audio.transcriptions


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.02)
    return holds()


def temporary_files(server):
    """They have no names, so psutil doesn't list them."""
    count = 0
    for link in Path(f"/proc/{server.process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):  # it has just been closed
            count += link.readlink().name.endswith("(deleted)")
    return count


def send_form(server, body, declared_bytes):
    address = urlsplit(server.url)
    connection = socket.create_connection((address.hostname, address.port), timeout=30)
    head = f"POST /v1/audio/transcriptions HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Type: {FORM_TYPE}\r\n"
    connection.sendall(f"{head}Content-Length: {declared_bytes}\r\n\r\n".encode() + body)
    return connection


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({}, "en"),
        ({"language": "fr"}, "fr"),
        ({"languages": ["fr"]}, "fr"),  # the toy detector would say English
        ({"languages": ["fr", "en"]}, "en"),
    ],
)
def test_languages_choose_the_source_and_are_in_the_reply(transcriptions, talk, options, code):
    reply = Transcription.model_validate(transcriptions.create(file=talk, model="any", **options).to_dict())
    assert (reply.text, [language.code for language in reply.languages]) == (TEXT, [code])
    *_, last = transcriptions.create(file=talk, model="any", stream=True, **options)
    assert TranscriptionTextDoneEvent.model_validate(last.to_dict()).languages == reply.languages


def test_silence_has_no_languages(transcriptions, tmp_path):
    silent = write_media(tmp_path / "silent.wav", np.zeros(16_000, np.float32), "pcm_s16le")
    assert transcriptions.create(file=silent, model="any").languages == []


def test_a_thousand_keywords_are_taken_and_no_more(transcriptions, talk):
    keywords = [f"term {number}" for number in range(1001)]
    assert transcriptions.create(file=talk, model="any", keywords=keywords[:1000]).text == TEXT
    with pytest.raises(openai.APIStatusError, match="at most 1000"):
        transcriptions.create(file=talk, model="any", keywords=keywords)


def test_a_verbose_segment_has_every_field_that_the_sdk_requires(transcriptions, talk):
    reply = transcriptions.create(file=talk, model="any", response_format="verbose_json")
    (segment,) = TranscriptionVerbose.model_validate(reply.to_dict()).segments
    assert (segment.text, segment.tokens, segment.avg_logprob, segment.no_speech_prob) == (TEXT, [], 0, 0)
    assert segment.compression_ratio == len(TEXT) / len(zlib.compress(TEXT.encode()))


@pytest.mark.parametrize("tag", ["x-private", "i-enochian", "und", "en-x", "\x1b[2J"])
def test_an_odd_language_is_unsupported(toy_server, transcriptions, talk, tag):
    for options in {"language": tag}, {"languages": ["en", tag]}:
        with pytest.raises(openai.BadRequestError) as refusal:
            transcriptions.create(file=talk, model="any", **options)
        assert refusal.value.code == "unsupported_language"
    response = httpx.post(f"{toy_server.url}/v1/glossary", params={"source": tag}, content="en\npump")
    assert (response.status_code, response.json()["error"]["code"]) == (400, "unsupported_language")


def test_a_file_at_one_hertz_is_refused_by_a_clean_name(transcriptions):
    with pytest.raises(openai.BadRequestError) as refusal:
        transcriptions.create(file=("talk\u202e\x9b.flac", flac_at(1)), model="any")
    assert refusal.value.body["message"].startswith("talk.flac has a sample rate of 1 Hz")


def test_the_sdk_states_its_timeout(transcriptions, requests, talk):
    transcriptions.create(file=talk, model="any")
    assert float(requests[0].headers["x-stainless-read-timeout"]) == 600


@pytest.mark.parametrize("kind", ["json", "vtt"])
def test_a_reply_begins_before_its_client_times_out(transcriptions, long_talk, kind):
    options = {"file": long_talk, "model": "any", "language": "en", "response_format": kind}
    response = transcriptions.with_raw_response.create(**options, extra_headers=IMPATIENT)
    assert "content-length" not in response.headers
    if kind == "json":
        assert response.parse().text == LONG_TEXT
    else:
        assert response.parse().startswith("WEBVTT\n\n")
        assert [line for line in response.parse().split("\n") if line] == [
            line for line in transcriptions.create(**options).split("\n") if line
        ]


def test_a_failure_after_the_reply_began_is_told_to_the_retry(toy_server, transcriptions, requests, long_talk):
    cut = long_talk.read_bytes()[:-50_000]
    before = read_metrics(toy_server)["booth_audio_seconds_total"]
    with pytest.raises(openai.BadRequestError, match="cut short"):
        transcriptions.create(file=("talk.wav", cut), model="any", language="en", extra_headers=IMPATIENT)
    assert len(requests) == 2
    heard = read_metrics(toy_server)["booth_audio_seconds_total"] - before
    assert 0.5 < heard / (len(cut) / 32_000) <= 1  # once


async def test_a_slow_response_sends_fillers_while_it_waits():
    bodies = []
    filled = asyncio.Event()

    async def pieces():
        await filled.wait()
        yield "text"

    async def send(message):
        bodies.append(message.get("body"))
        if bodies.count(b"\n") == 3:
            filled.set()

    await SlowResponse(pieces(), "text/plain", "\n", 0, AsyncExitStack())({}, asyncio.Event().wait, send)
    assert bodies[:4] == [None, b"\n", b"\n", b"\n"]
    assert b"".join(bodies[1:]).strip() == b"text"


@pytest.mark.parametrize("field", [b"prompt", b"stream"])
def test_work_stops_when_its_client_leaves(toy_server, field):
    hours = flac_at(16_000, frames=2000)
    body = FORM_START + hours + b'\r\n--b\r\nContent-Disposition: form-data; name="%s"\r\n\r\ntrue' % field + FORM_END
    before = read_metrics(toy_server)["booth_audio_seconds_total"]
    with send_form(toy_server, body, len(body)):
        assert eventually(lambda: read_metrics(toy_server)["booth_streams"] == 1)
    assert eventually(lambda: read_metrics(toy_server)["booth_streams"] == 0)
    assert read_metrics(toy_server)["booth_audio_seconds_total"] - before < 3600


def test_half_sent_uploads_give_way_and_leave_no_files(toy_server, transcriptions, requests, talk):
    before = temporary_files(toy_server)
    with ExitStack() as stack:
        for _ in range(MAX_UPLOADS):
            stack.enter_context(send_form(toy_server, FORM_START + bytes(MIB + 1000), 4 * MIB))
        assert eventually(lambda: temporary_files(toy_server) == before + MAX_UPLOADS)
        assert transcriptions.create(file=talk, model="any").text == TEXT
        assert len(requests) == 1
        assert temporary_files(toy_server) == before + MAX_UPLOADS - 1
    assert eventually(lambda: temporary_files(toy_server) == before)


def test_a_form_without_its_end_leaves_no_file(toy_server):
    before = temporary_files(toy_server)
    url = f"{toy_server.url}/v1/audio/transcriptions"
    response = httpx.post(url, content=FORM_START + bytes(2 * MIB), headers={"Content-Type": FORM_TYPE})
    assert response.status_code == 400
    assert eventually(lambda: temporary_files(toy_server) == before)


@pytest.mark.parametrize(("piece_bytes", "gives_way"), [(1, True), (64 << 10, False)])
async def test_only_an_upload_that_trickles_loses_its_place(monkeypatch, piece_bytes, gives_way):
    now = 0
    monkeypatch.setattr(upload_places, "monotonic", lambda: now)
    monkeypatch.setattr(upload_places, "WAIT_SECONDS", 0)
    places = upload_places.UploadPlaces(1)

    async def take(arriving):
        message = await arriving.get()
        arriving.task_done()
        return message

    async def upload(arriving):
        scope = {"type": "http", "headers": [(b"content-type", FORM_TYPE.encode())]}
        async with places.form(Request(scope, partial(take, arriving))) as form:
            return form["file"].size

    def put(arriving, body):
        arriving.put_nowait({"type": "http.request", "body": body, "more_body": not body.endswith(FORM_END)})

    slow = asyncio.Queue()
    whole = asyncio.Queue()
    put(slow, FORM_START)
    put(whole, FORM_START + b"sound" + FORM_END)
    first = asyncio.create_task(upload(slow))
    for _ in range(10):
        put(slow, bytes(piece_bytes))
        await slow.join()
        now += 1
    if gives_way:
        assert await upload(whole) == 5
        with pytest.raises(IdleTimeout, match="another needed its place"):
            await first
    else:
        with pytest.raises(Overloaded):
            await upload(whole)
        put(slow, FORM_END)
        assert await first == 10 * piece_bytes


def test_a_workbook_is_read_by_another_process():
    content = workbook([["en", "fr"], ["heart", "c\u202eœur"]])
    reply = glossary_routes.reply_from_process(content, "en", details=True)
    assert reply.decode() == '{"table":{"fr":{"heart":"cœur"}},"text":"en,fr\\nheart,cœur\\n","notices":[]}'
    with pytest.raises(BadFile, match="first line that names de"):
        glossary_routes.reply_from_process(content, "de", details=False)


def test_a_glossary_that_takes_too_long_is_given_up(monkeypatch):
    monkeypatch.setattr(glossary_routes, "READING_SECONDS", 0)
    with pytest.raises(BadFile, match="was not read within"):
        glossary_routes.reply_from_process(b"en\npump", "en", details=False)


def test_a_large_glossary_gives_its_table(toy_server):
    pairs = {f"term {number}": f"terme {number}" for number in range(5000)}
    content = "en,fr\n" + "".join(f"{term},{written}\n" for term, written in pairs.items())
    assert len(content) > glossary_routes.SMALL_BYTES
    response = httpx.post(f"{toy_server.url}/v1/glossary?source=English", content=content, timeout=60)
    assert response.json() == {"fr": pairs}
