import pytest

from booth.errors import Overloaded
from booth.protocol import Start
from booth.sessions.registry import MAX_RECORDINGS, SessionRegistry
from tests.helpers import pcm16, silence
from tests.rig import Rig

START = Start(source="en", targets=["fr"])


async def admitted(toys, cost, max_streams, follows_load=True, audio=b""):
    """Of a hundred streams."""
    rig = Rig(toys, follows_load, max_streams=max_streams)
    rig.scheduler.gauge.costs = {"another model": cost / 2}  # for each of a stream's two
    registry = SessionRegistry(rig.interpreter, rig.scheduler)
    sessions = []
    try:
        while len(sessions) < 100:
            sessions.append(await registry.open(START))
            await sessions[-1].feed(audio)
    except Overloaded:
        assert len(rig.interpreter.pool.leases) == len(sessions)
    for session in sessions:
        registry.forget(session)
    return len(sessions)


@pytest.mark.parametrize(("cost", "max_streams", "count"), [(0.24, 20, 4), (0.001, 20, 20), (0.001, None, 100)])
async def test_streams_are_admitted_by_load_with_the_cap_on_top(toys, cost, max_streams, count):
    assert await admitted(toys, cost, max_streams) == count


async def test_the_load_can_be_ignored(toys):
    assert await admitted(toys, 0.3, 20, follows_load=False) == 20


async def test_recordings_have_a_bound_of_their_own(toys):
    assert await admitted(toys, 0.3, None, audio=pcm16(silence(4))) == MAX_RECORDINGS
