"""Rooms on a real server, with the default models."""

import asyncio
import json

import httpx
import pytest

from booth.audio.files import read_audio
from booth_client import ServerError, connect
from tests.helpers import FIRST_SECONDS, FIRST_SENTENCE, SAMPLE_WORDS, seconds, text_of, texts, words
from tests.talks import download, finals, kinds, listening, new_room, speak, until


def change(server, room, **fields):
    return httpx.patch(f"{server}/v1/rooms/{room['id']}", json=fields).raise_for_status().json()


async def test_each_listener_gets_one_language_and_late_ones_the_history(server, sample):
    room = new_room(server, title="Keynote")
    async with listening(server, room, "French") as french, listening(server, room, "en") as english:
        spoken = await speak(server, sample, room)
        await until(lambda: finals(french) == finals(english) == 3)
    assert words(text_of(english)) == SAMPLE_WORDS
    assert "conférence" in text_of(french, "fr") == text_of(spoken, "fr")
    assert not texts(french, "en")
    assert kinds(french, "room")[0]["title"] == "Keynote"

    commits = [event for event in texts(french, "fr") if event.is_lasting]
    async with listening(server, room, "fr") as late, listening(server, room, "fr", after=commits[1].seq) as resumed:
        assert texts(late, "fr") == [event.model_copy(update={"draft": ""}) for event in commits]
        assert texts(resumed, "fr") == texts(late, "fr")[2:]


async def test_a_language_that_joins_later_is_downloaded_whole(server, sample):
    room = new_room(server)
    await speak(server, seconds(sample, 0, FIRST_SECONDS), room, glossary={"de": {"conference": "Fachtagung"}})
    speaking = asyncio.create_task(
        speak(server, seconds(sample, FIRST_SECONDS), room, paced=True, events=(spoken := []))
    )
    await until(lambda: len(words(text_of(spoken))) > 3)
    async with listening(server, room, "de") as german:
        await speaking
        await until(lambda: finals(german) == 2)
    first, *rest = download(server, room, "de").splitlines()
    assert "Fachtagung" in first
    assert " ".join(rest) == text_of(german, "de").strip()
    assert [each["segment"] for each in json.loads(download(server, room, "de", "json"))["segments"]] == [0, 1, 2]
    assert download(server, room, "de", "vtt").startswith("WEBVTT")
    assert download(server, room, "en", "srt").startswith("1\n00:00:00,")


async def test_a_question_in_another_language_takes_over(server, sample, data):
    room = new_room(server, languages=["en", "de"])
    async with listening(server, room, "en") as english:
        async with connect(
            server, source="en", room=room["id"], key=room["speaker_key"], encoding="pcm_f32le"
        ) as first:
            await first.send(seconds(sample, 0, FIRST_SECONDS).tobytes())
            await until(lambda: text_of(english))
            await speak(server, read_audio(data / "fleurs-fr" / "fr_00.opus"), room, source="fr")
            with pytest.raises(ServerError, match="taken over"):
                async for _ in first:
                    pass
        await until(lambda: finals(english) == 2)
    assert words(text_of(english))[:7] == FIRST_SENTENCE
    assert "accident" in words(text_of(english))
    for field in "seq", "segment", "start":
        assert (values := [getattr(event, field) for event in texts(english, "en")]) == sorted(values)
    assert "Unfall" in download(server, room, "de").splitlines()[1]
    assert "terrain" in download(server, room, "fr").splitlines()[1]


async def test_the_organizer_hides_blanks_closes_and_deletes(server, sample):
    room = new_room(server, languages=["en", "fr"], max_languages=2)
    path = f"{server}/v1/rooms/{room['id']}"
    await speak(server, sample, room)
    with pytest.raises(ServerError, match="allows no more"):
        async with listening(server, room, "de"):
            pass
    async with listening(server, room, "en") as events:
        httpx.delete(f"{path}/segments/0").raise_for_status()
        change(server, room, blank=True, closed=True)
        await until(lambda: kinds(events, "room")[-1]["blank"])
        assert kinds(events, "hide")[0]["segment"] == 0
        assert httpx.get(f"{path}/status").json()["listeners"] == {"en": 1}
    async with listening(server, room, "en", after=0) as later:
        assert words(text_of(later)) == words(download(server, room, "en")) == SAMPLE_WORDS[7:]
    with pytest.raises(ServerError, match="closed"):
        await speak(server, sample, room)
    httpx.delete(path).raise_for_status()
    assert httpx.get(path).status_code == httpx.get(f"{path}/transcript").status_code == 404
    with pytest.raises(ServerError, match="no such room"):
        async with listening(server, room, "en"):
            pass


async def test_a_stream_outside_a_room_resumes_too_also_from_a_half_open_socket(relay, sample):
    events = []
    speaking = asyncio.create_task(speak(relay.url, sample, paced=True, events=events, targets=["fr"]))
    for heard, half_open in (3, True), (12, False):
        await until(lambda heard=heard: len(words(text_of(events))) >= heard)
        relay.loses_data = True
        await asyncio.sleep(0.7)
        relay.cut(half_open)
        await asyncio.sleep(1)
        relay.mend()
    await speaking
    assert words(text_of(events)) == SAMPLE_WORDS
    assert finals(events, "fr") == finals(events, "en") == 3


async def test_after_twenty_seconds_without_a_network_speaker_and_listener_catch_up(server, relay, sample):
    room = new_room(server)
    async with listening(relay.url, room, "en") as english:
        speaking = asyncio.create_task(speak(relay.url, sample, room, paced=True))
        await until(lambda: len(words(text_of(english))) >= 9)
        relay.cut()
        await asyncio.sleep(20)
        relay.mend()
        assert words(text_of(await speaking)) == SAMPLE_WORDS
        await until(lambda: finals(english) == 3)
    assert words(text_of(english)) == SAMPLE_WORDS


async def test_logs_hold_no_speech_and_no_key(running, sample):
    room = new_room(running.url)
    await speak(running.url, seconds(sample, 0, FIRST_SECONDS), room)
    assert not any(secret in running.printed() for secret in ("morning", room["speaker_key"], room["id"]))
