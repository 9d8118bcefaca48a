"""Languages that a room lacks, or may not be given. The toys translate only English, and Romanian's is damaged."""

import httpx
import pytest

from booth.protocol import Notice
from booth_bench.servers import booth_server
from booth_client import ServerError, connect
from booth_client.sources import ENCODING
from tests.helpers import text_of
from tests.scripted import backwards, spoken
from tests.talks import kinds, listening, new_room, speak, until

TALK = "Foxes often chase hares."


@pytest.fixture(scope="module")
def server(toy_options):
    with booth_server(*toy_options) as started:
        yield started.url
        assert "Traceback" not in started.printed(), started.printed()


def state(server, room):
    return httpx.get(f"{server}/v1/rooms/{room['id']}").json()


def transcript(server, room, language):
    return httpx.get(f"{server}/v1/rooms/{room['id']}/transcript", params={"language": language}, timeout=90)


def causes(warnings):
    return [(warning["language"], warning["code"]) for warning in warnings]


async def test_a_language_without_a_route_is_named_to_everyone_until_it_has_one(server):
    room = new_room(server, languages=["de"])
    async with listening(server, room, "de") as german, listening(server, room, "fr") as french:
        said = await speak(server, spoken(TALK), room, source="fr")
        (warning,) = [event for event in said if isinstance(event, Notice)]
        assert (warning.code, "German" in warning.message) == ("no_route", True)
        assert causes(state(server, room)["missing"]) == [("de", "no_route")]
        assert state(server, room)["available"] == ["fr"]
        async with listening(server, room, "de") as late, listening(server, room, "de", after=0) as resumed:
            for events in german, late, resumed:
                assert causes(kinds(events, "warning")) == [("de", "no_route")]
        assert not kinds(french, "warning")
        refusal = transcript(server, room, "de").json()["error"]
        assert (refusal["code"], refusal["message"]) == ("unsupported_language", warning.message)

        await speak(server, spoken(TALK), room)
        await until(lambda: text_of(german, "de").strip() == backwards(TALK))
        assert kinds(german, "room")[-1]["missing"] == []
    partial = transcript(server, room, "de")
    assert (partial.text.strip(), partial.headers["Booth-Missing-Sentences"]) == (backwards(TALK), "1")


@pytest.mark.parametrize(("source", "language", "code"), [("fr", "it", "no_route"), ("en", "ro", "model_unavailable")])
async def test_a_language_that_joins_in_mid_talk_and_gets_no_text_is_named(server, source, language, code):
    room = new_room(server)
    async with (
        connect(server, source=source, room=room["id"], key=room["speaker_key"], encoding=ENCODING) as speaker,
        listening(server, room, language) as events,
    ):
        await until(lambda: kinds(events, "warning"))
        assert causes(kinds(events, "warning")) == causes(state(server, room)["missing"]) == [(language, code)]
        async for event in speaker:
            if isinstance(event, Notice):
                break
        assert event.code == code


async def test_a_model_that_fails_at_the_start_is_named_beside_the_languages_that_work(server):
    room = new_room(server, languages=["fr", "ro"])
    async with listening(server, room, "ro") as romanian:
        said = await speak(server, spoken(TALK), room)
        await until(lambda: kinds(romanian, "warning"))
    assert [event.code for event in said if isinstance(event, Notice)] == ["model_unavailable"]
    assert causes(state(server, room)["missing"]) == [("ro", "model_unavailable")]
    assert transcript(server, room, "ro").json()["error"]["code"] == "model_unavailable"


async def test_a_listener_adds_no_language_to_a_closed_room(server):
    room = new_room(server, languages=["en"], closed=True)
    with pytest.raises(ServerError, match=r"closed room takes no more languages\. The room has: en"):
        async with listening(server, room, "fr"):
            pass
    async with listening(server, room, "en") as events:
        assert kinds(events, "room")[0]["languages"] == kinds(events, "room")[0]["available"] == ["en"]
