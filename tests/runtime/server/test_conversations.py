"""Seeded random conversations that go on after each mistake. Toy models make the right text exact."""

import asyncio
import base64
import json
from itertools import pairwise
from random import Random
from urllib.parse import quote, urlencode

import httpx
import pytest
import soxr

from booth import errors
from booth_bench.servers import booth_server
from tests.helpers import RATE, pcm16
from tests.scripted import backwards, sentences, spoken
from tests.sockets import MIB, START, any_value, cap_memory, dial, exchange, mutated
from tests.talks import new_room

END = {"type": "end"}
OPENING = START | {"targets": ["fr"]}
MISTAKES = ["", "{", "[]", "null", '{"type":"pause"}', '{"type":7}', json.dumps(START), "[" * 300, "," * 300_000]
STATUSES = {error.code: error.status for error in errors.BoothError.__subclasses__()}


@pytest.fixture(scope="module")
def server(toy_options):
    with booth_server(*toy_options, "--ignore-load", "--fixed-step") as started:
        cap_memory(started, 500 * MIB)
        yield started
        assert "Traceback" not in started.printed(), started.printed()[-5000:]


def commits(events, language=None):
    texts = [event for event in events if event["type"] == "text" and language in (None, event["language"])]
    return [event for event in texts if event["commit"] or event["final"]]


def text(events, language):
    return "".join(event["commit"] for event in commits(events, language))


def pieces(choose, audio):
    cuts = [0, *sorted(choose.choices(range(len(audio) + 1), k=5)), len(audio)]
    return [audio[start:end] for start, end in pairwise(cuts)]


def resume_after(events):
    return {
        "stream_id": next(event["stream_id"] for event in events if event["type"] == "ready"),
        "samples": max((event["samples"] for event in events if event["type"] == "ack"), default=0),
        "after": max((event["seq"] for event in events if event["type"] == "text"), default=0),
        "history": commits(events),
    }


async def until_dropped(server, messages, count):
    """Reads so many events, and goes without a goodbye."""
    async with asyncio.timeout(30), dial(server) as opened:
        for message in messages:
            await opened.send(message)
        events = [json.loads(await opened.recv()) for _ in range(count)]
        opened.transport.abort()
    return events


@pytest.mark.parametrize("seed", range(12))
async def test_a_stream_that_resumes_after_each_mistake_and_drop_gives_the_whole_text(server, seed):
    choose = Random(seed)
    room = new_room(server.url) if seed % 3 == 0 else None
    start = OPENING | ({"room": room["id"], "key": room["speaker_key"]} if room else {})
    script = [sentences(choose, 1) for _ in range(5)]
    events = []
    audio = b""
    for number, sentence in enumerate(script, 1):
        audio += pcm16(spoken(sentence))
        resume = resume_after(events) if events else None
        unheard = audio[2 * resume["samples"] :] if resume else audio
        messages = [json.dumps(start | {"resume": resume}), *pieces(choose, unheard)]
        if number == len(script):
            new, code = await exchange(server, *messages, END)
            assert (new[-1]["type"], code) == ("done", 1000)
        elif choose.random() < 0.5:
            new, _ = await exchange(server, *messages, *choose.choices(MISTAKES, k=3), END)
            assert new[-1]["code"] in ("bad_message", "too_large")
            assert text(events + new, "en") == " ".join(script[:number])
        else:
            new = await until_dropped(server, messages, choose.randint(1, 4))
        events += new
    assert text(events, "en") == " ".join(script)
    assert text(events, "fr") == backwards(" ".join(script))
    seqs = [event["seq"] for event in commits(events)]
    assert seqs == sorted(set(seqs))


async def test_any_resume_is_carried_on_or_refused_for_its_own_fault(server):
    choose = Random(0)
    audio = pcm16(spoken("Foxes chase hares."))
    events, _ = await exchange(server, OPENING, audio * 2, END)
    endings = []
    for _ in range(150):
        resume = resume_after(events[: choose.randint(1, len(events))])
        changed = {"history": mutated(choose, resume["history"])} if choose.random() < 0.6 else {}
        resume = resume | changed if changed else mutated(choose, resume)
        new, _ = await exchange(server, OPENING | {"resume": resume}, audio, END)
        endings.append(new[-1].get("code", "done"))
    assert {"done", "bad_message"} <= set(endings) <= {"done", "bad_message", "too_large", "cannot_resume"}


@pytest.mark.parametrize("seed", range(4))
async def test_openai_s_socket_answers_each_mistake_and_loses_no_word(server, seed):
    choose = Random(seed)
    script = sentences(choose, 3)
    messages = [{"type": "session.update", "session": {"audio": {"output": {"language": "fr"}}}}]
    wrong = [*MISTAKES, {"type": "x" * 101}, {"type": "session.input_audio_buffer.append", "audio": "!"}]
    audio = pieces(choose, pcm16(soxr.resample(spoken(script), RATE, 24_000)))
    for piece in audio:
        append = {"type": "session.input_audio_buffer.append", "audio": base64.b64encode(piece).decode()}
        messages += [*choose.choices(wrong, k=2), append]
    path = "/v1/realtime/translations?source=en"
    events, code = await exchange(server, *messages, {"type": "session.close"}, path=path)
    assert sum(event["type"] == "error" for event in events) == 2 * len(audio)
    assert ("".join(event.get("delta", "") for event in events), code) == (backwards(script), 1000)


async def test_a_listener_gets_all_that_follows_its_seq_or_is_told_its_mistake(server):
    choose = Random(0)
    room = new_room(server.url)
    start = OPENING | {"room": room["id"], "key": room["speaker_key"]}
    said, _ = await exchange(server, start, pcm16(spoken(sentences(choose, 4))), END)
    served = 0
    for _ in range(100):
        query = {"language": choose.choice(["en", "fr"]), "after": choose.randrange(commits(said)[-1]["seq"] + 2)}
        is_right = choose.random() < 0.5
        asked = query if is_right else query | {choose.choice(list(query)): json.dumps(any_value(choose)).strip('"')}
        path = f"/v1/rooms/{room['id']}/listen?{urlencode(asked)}"
        events, code = await exchange(
            server, *choose.choices(["", "{}", b"\0", json.dumps(start)[:99]], k=3), path=path
        )
        assert (events[-1]["code"], code) in {("bad_message", 1008), ("unsupported_language", 1008)}, asked
        if is_right:
            expected = [each["seq"] for each in commits(said, query["language"]) if each["seq"] > query["after"]]
            assert [each["seq"] for each in commits(events)] == expected
            served += bool(expected)
    assert served > 20


def test_any_request_is_served_or_refused_in_the_documented_shape(server):
    choose = Random(0)
    room = new_room(server.url, languages=["en"])["id"]
    changes = {"title": "Hares", "languages": ["en", "fr"], "max_languages": 3, "closed": False, "blank": False}
    form = {"language": "en", "response_format": "srt", "timestamp_granularities[]": "word", "stream": "false"}
    routes = [
        ("POST", ["v1", "rooms"], {}),
        ("GET", ["v1", "rooms", room], {}),
        ("PATCH", ["v1", "rooms", room], {}),
        ("GET", ["v1", "rooms", room, "status"], {}),
        ("DELETE", ["v1", "rooms", room, "segments", "3"], {}),
        ("GET", ["v1", "rooms", room, "transcript"], {"language": "en", "format": "vtt"}),
        ("POST", ["v1", "glossary"], {"source": "en", "room": room, "details": "true"}),
        ("POST", ["v1", "audio", "transcriptions"], {}),
        ("GET", ["static", "booth.css"], {}),
        ("GET", ["r", room, "speak"], {}),
    ]

    def spoiled(value):
        return value if choose.random() < 0.85 else json.dumps(any_value(choose)).strip('"') or "\0"

    statuses = set()
    with httpx.Client(base_url=server.url, timeout=30) as client:
        for _ in range(400):
            method, parts, query = choose.choice(routes)
            method = method if choose.random() < 0.9 else choose.choice(["GET", "POST", "PUT", "OPTIONS"])
            path = "/".join(quote(spoiled(part), safe="") for part in parts)
            body = {"content": json.dumps(mutated(choose, changes))}
            if "audio" in parts and choose.random() < 0.8:
                body = {"data": {name: spoiled(value) for name, value in form.items()}, "files": {"file": b"RIFF"}}
            response = client.request(method, path, params={name: spoiled(query[name]) for name in query}, **body)
            statuses.add(response.status_code)
            if not response.is_success:
                error = response.json()["error"]
                assert response.status_code == STATUSES[error["code"]] < 500, (method, path, body, error)
                assert error["message"]
        assert client.get(f"/v1/rooms/{room}").is_success
    assert statuses >= {200, 204, 400, 404, 405}
