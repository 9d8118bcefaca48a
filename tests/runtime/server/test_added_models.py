"""Models that are prepared while a server runs. They are toys, under the names that serve unasked."""

import asyncio
import json
from pathlib import Path

import httpx
import pytest

from booth.inference.bundle import MANIFEST, bundle_folder
from booth.inference.catalog import CANARY, OPUS_MT
from booth_bench.servers import booth_server
from booth_client import connect
from booth_client.sources import ENCODING
from tests.helpers import text_of
from tests.rig import Rig
from tests.scripted import backwards, spoken
from tests.talks import kinds, listening, new_room, until

FIRST = "Foxes often chase hares."
SECOND = "Geese never greet small tired toads."


@pytest.fixture
def prepare(toys, use_empty_home):
    use_empty_home()

    def write(name, source, target):
        manifest = json.loads((Path(toys[1][0]) / MANIFEST).read_text())
        folder = bundle_folder(name, "int8")
        folder.mkdir(parents=True)
        (folder / MANIFEST).write_text(json.dumps(manifest | {"sources": [source], "targets": [target]}))

    return write


def way(routes, source, target):
    return [hop.model.name for hop in routes.route(source, target)]


def test_a_text_translator_comes_before_canary_whichever_was_prepared_first(toys, prepare):
    routes = Rig(toys).interpreter.routes
    assert "pl" not in routes.targets("en")
    assert not routes.refresh()
    prepare(CANARY, "en", "pl")
    assert routes.refresh()
    assert ("pl" in routes.targets("en"), way(routes, "en", "pl")) == (True, [CANARY])
    prepare(OPUS_MT + "en-pl", "en", "pl")
    assert routes.refresh()
    assert way(routes, "en", "pl") == [OPUS_MT + "en-pl"]


def test_a_stream_keeps_its_route_when_a_better_one_appears(toys, prepare):
    prepare(OPUS_MT + "fr-en", "fr", "en")
    rig = Rig(toys)
    speaker = rig.open(["de"], source="fr")
    speaker.say(spoken(FIRST))
    prepare(OPUS_MT + "fr-de", "fr", "de")
    assert rig.interpreter.routes.refresh()
    speaker.say(spoken(SECOND))
    speaker.end()
    rig.settle()
    assert speaker.text("de") == f"{FIRST} {SECOND}"  # backwards twice
    assert way(rig.interpreter.routes, "fr", "de") == [OPUS_MT + "fr-de"]


@pytest.mark.heavy
async def test_a_room_in_mid_talk_gains_the_language_that_it_lacked(toy_options, prepare):
    def targets_of_french():
        languages = httpx.get(f"{server.url}/v1/languages").json()["languages"]
        return next(each["targets"] for each in languages if each["code"] == "fr")

    with booth_server(*toy_options) as server:
        room = new_room(server.url, languages=["de"])
        assert targets_of_french() == []
        entry = {"room": room["id"], "key": room["speaker_key"], "encoding": ENCODING}
        async with listening(server.url, room, "de") as german, connect(server.url, source="fr", **entry) as speaker:
            await speaker.send(spoken(FIRST).tobytes())
            await until(lambda: kinds(german, "warning"))
            await asyncio.to_thread(prepare, OPUS_MT + "fr-de", "fr", "de")
            await until(lambda: text_of(german, "de") == backwards(FIRST))
            assert kinds(german, "room")[-1]["missing"] == []
        assert targets_of_french() == ["de"]
