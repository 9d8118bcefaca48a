import asyncio
import shutil
from random import Random

import pytest

from booth_bench.servers import booth_server
from tests.helpers import text_of
from tests.scripted import SLOW_MARK, backwards, sentences, spoken
from tests.talks import download, new_room, speak, until


@pytest.mark.heavy
async def test_shed_clients_resume_with_nothing_lost_in_a_room_and_outside_one(toys, toy_options, tmp_path):
    recognizer = shutil.copytree(toys[0], tmp_path / "recognizer")
    script = sentences(Random(0), 6)
    with booth_server(*toy_options, "--recognizer", str(recognizer)) as server:
        rooms = [new_room(server.url), new_room(server.url)]
        said = [[], [], []]
        talks = asyncio.gather(
            *(
                speak(server.url, spoken(script), room, paced=True, events=events, targets=["fr"])
                for room, events in zip([*rooms, None], said, strict=True)
            )
        )
        await until(lambda: all(map(text_of, said)))
        (recognizer / SLOW_MARK).touch()
        await until(lambda: server.printed().count("A stream was shed") >= 2)
        (recognizer / SLOW_MARK).unlink()
        await talks
        for events in said:
            assert (text_of(events), text_of(events, "fr")) == (script, backwards(script))
            assert [event.code for event in events if event.type == "warning"][:1] == ["degraded"]
        for room in rooms:
            assert download(server.url, room, "en").split() == script.split()
        assert "Traceback" not in server.printed()
