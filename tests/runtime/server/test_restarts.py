"""Servers that are killed or stopped in mid-talk. The first test has the default models, and the others toys."""

import asyncio
import signal
import ssl
from contextlib import ExitStack

import pytest

from booth_bench.servers import booth_server, free_port
from booth_client import ServerError, connect
from booth_client.sources import ENCODING
from tests.helpers import SAMPLE_WORDS, text_of, texts, words
from tests.programs import nginx
from tests.scripted import backwards, spoken
from tests.talks import download, finals, listening, new_room, speak, until

KEY = "the key of the tests"
TALK = "Foxes often chase hares. Geese never greet small tired toads. Moles often greet tired wrens."


def commits(events, language):
    return [(event.seq, event.commit) for event in texts(events, language) if event.is_lasting]


async def test_after_kill_9_the_talk_goes_on_in_a_room_and_outside_one(default_models, tmp_path, sample):
    options, port, said, plain = ("--data-dir", str(tmp_path), "--ignore-load"), free_port(), [], []
    with ExitStack() as servers:
        first = servers.enter_context(booth_server(*options, port=port))
        room = new_room(first.url)
        async with listening(first.url, room, "en") as english, listening(first.url, room, "fr") as french:
            talks = asyncio.gather(
                speak(first.url, sample, room, paced=True, events=said),
                speak(first.url, sample, paced=True, events=plain, targets=["fr"]),
            )
            await until(lambda: len(words(text_of(english))) >= 10)
            first.process.kill()
            await asyncio.to_thread(servers.enter_context, booth_server(*options, port=port))
            await talks
            await until(lambda: finals(english) == finals(french) == 3)
        for events in english, said, plain:
            assert words(text_of(events)) == SAMPLE_WORDS
        for events in french, plain:
            assert text_of(events, "fr").count("tradu") == 1
            assert finals(events, "fr") == 3
        for language, seen in ("en", english), ("fr", french):
            async with listening(first.url, room, language, after=0) as logged:
                assert commits(logged, language) == commits(seen, language)


async def test_what_a_vanished_speaker_said_is_translated_after_a_restart(toy_options, tmp_path):
    options, speech = (*toy_options, "--data-dir", str(tmp_path)), spoken(TALK)
    with booth_server(*options) as first:
        room, said = new_room(first.url, languages=["fr"]), []
        talk = asyncio.create_task(speak(first.url, speech, room, paced=True, events=said, retry_seconds=0))
        await until(lambda: "never" in text_of(said))
        first.process.kill()
        with pytest.raises(ServerError):
            await talk
    with booth_server(*options) as second:
        assert backwards("never") in download(second.url, room, "fr")
        async with listening(second.url, room, "fr") as french:
            await speak(second.url, speech[:0], room)
            await until(lambda: finals(french) == 2)
        assert backwards("never") in text_of(french, "fr")


async def test_sigterm_in_mid_sentence_leaves_it_whole_and_the_talk_goes_on(toy_options, tmp_path):
    options, port, said, plain = (*toy_options, "--data-dir", str(tmp_path)), free_port(), [], []
    with ExitStack() as servers:
        first = servers.enter_context(booth_server(*options, port=port))
        room = new_room(first.url)
        async with listening(first.url, room, "fr") as french:
            talks = asyncio.gather(
                speak(first.url, spoken(TALK), room, paced=True, events=said),
                speak(first.url, spoken(TALK), paced=True, events=plain, targets=["fr"]),
            )
            await until(lambda: "Geese" in text_of(said))
            first.process.send_signal(signal.SIGTERM)
            assert await asyncio.to_thread(first.process.wait, 30) == 0
            assert backwards("toads.") in text_of(french, "fr")
            assert "Traceback" not in first.printed()
            await asyncio.to_thread(servers.enter_context, booth_server(*options, port=port))
            await talks
            await until(lambda: backwards("wrens.") in text_of(french, "fr"))
    for events in said, plain:
        assert (text_of(events), finals(events, "en")) == (TALK, 3)
        assert text_of(events, "fr") == text_of(french, "fr") == backwards(TALK)


async def test_sigterm_flushes_the_pending_text_of_a_stream_whose_audio_has_stopped(toy_options):
    with booth_server(*toy_options) as server:
        said = []
        with pytest.raises(ServerError, match="stopping"):
            async with connect(server.url, source="en", targets=["fr"], encoding=ENCODING, retry_seconds=0) as speaker:
                await speaker.send(spoken("Foxes often chase small tired").tobytes())
                async for event in speaker:
                    if not said:
                        server.process.send_signal(signal.SIGTERM)
                    said.append(event)
        assert text_of(said) == "Foxes often chase small tired"
        assert finals(said, "en") == finals(said, "fr") == 1
        assert await asyncio.to_thread(server.process.wait, 30) == 0


async def test_with_two_replicas_behind_nginx_the_other_takes_over(toy_options, redis_url, tmp_path):
    options = *toy_options, "--redis", redis_url, "--key", KEY
    with (
        booth_server(*options) as one,
        booth_server(*options) as two,
        nginx(tmp_path, one.url, two.url) as (url, trusted),
    ):
        tls, said = ssl.create_default_context(cafile=trusted), []
        room = new_room(url, tls, KEY)
        async with listening(url, room, "en", tls=tls) as english, listening(url, room, "fr", tls=tls) as french:
            talk = asyncio.create_task(speak(url, spoken(TALK), room, paced=True, events=said, tls=tls))
            await until(lambda: "never" in text_of(english))
            (speakers,) = [server for server in (one, two) if "A stream opened" in server.printed()]
            speakers.process.kill()
            await talk
            await until(lambda: finals(english) == finals(french) == 3)
        assert text_of(english) == text_of(said) == TALK
        downloaded = " ".join(download(url, room, "fr", verify=tls).splitlines())
        assert text_of(french, "fr") == text_of(said, "fr") == downloaded == backwards(TALK)
