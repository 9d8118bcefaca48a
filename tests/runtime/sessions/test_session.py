"""A session on a stand-in for the scheduler."""

import asyncio
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from booth.errors import BadMessage, IdleTimeout, Unavailable
from booth.pipeline.stream import Past
from booth.protocol import Done, Error, Language, Resume, Start, Text
from booth.scheduling.pacing import Priority
from booth.sessions.session import MAX_WAITING_BATCHES, Session, State

AUDIO = bytes(640)
DONE = Done.model_construct()


class FakeScheduler:
    """It keeps the commands, and answers each with one commit."""

    def __init__(self):
        self.commands = []
        self.removals = 0

    def add(self, stream, deliver, *_, **__):
        self.deliver = deliver
        return SimpleNamespace(full=False)

    def submit(self, handle, command):
        self.commands.append(command)
        seq = len(self.commands)
        self.deliver([Text(seq=seq, language="en", segment=0, commit="a", draft="", final=False, start=0, end=0)])

    def remove(self, handle):
        self.removals += 1


@pytest.fixture
def scheduler():
    return FakeScheduler()


def open_session(scheduler, relay=None):
    stream = SimpleNamespace(transcript=SimpleNamespace(language="auto"), past=Past(seconds=7))
    return Session(Start(source="auto"), stream, scheduler, Priority.LIVE, relay)


async def settle():
    for _ in range(10 * MAX_WAITING_BATCHES):
        await asyncio.sleep(0)


async def send(session, pieces):
    for _ in range(pieces):
        await session.feed(AUDIO)
        await asyncio.sleep(0)


@pytest.mark.parametrize(
    ("failure", "event", "state", "code"),
    [
        (None, DONE, State.FLUSHED, None),
        (IdleTimeout("Idle"), DONE, State.FLUSHED, "idle_timeout"),
        (None, Error.of(Unavailable("Gone")), State.ABORTED, "unavailable"),
    ],
)
async def test_a_session_finishes_once(scheduler, failure, event, state, code):
    session = open_session(scheduler)
    session.end(failure)
    assert session.state is State.ENDING
    scheduler.deliver([event])
    await session.finished()
    session.close()
    session.end()
    assert (session.state, getattr(session.last, "code", None), scheduler.removals) == (state, code, 1)
    assert session.can_resume(session.start, Resume(stream_id=session.id, samples=0, after=0)) == (code is None)


async def test_audio_after_the_end_is_refused(scheduler):
    session = open_session(scheduler)
    session.end()
    with pytest.raises(BadMessage, match="after end"):
        await session.feed(AUDIO)
    session.close()


async def test_a_slow_relay_holds_up_the_sender_and_loses_nothing(scheduler):
    gate = asyncio.Event()

    async def relay(events):
        await gate.wait()
        return events

    session = open_session(scheduler, relay)
    pieces = 3 * MAX_WAITING_BATCHES
    sending = asyncio.create_task(send(session, pieces))
    await settle()
    assert MAX_WAITING_BATCHES <= len(scheduler.commands) <= MAX_WAITING_BATCHES + 2
    gate.set()
    async with asyncio.timeout(5):
        await sending
        assert [(await session.outbox.get()).seq for _ in range(pieces)] == list(range(1, pieces + 1))
    session.close()


async def test_closing_frees_a_sender_that_waits_for_the_relay(scheduler):
    session = open_session(scheduler, lambda events: asyncio.Future())
    sending = asyncio.create_task(send(session, 2 * MAX_WAITING_BATCHES))
    await settle()
    assert not sending.done()
    session.close()
    await asyncio.wait_for(sending, 5)
    assert session.state is State.ABORTED


async def test_the_source_follows_detection_and_retargeting_is_a_command(scheduler):
    stream = Mock()
    session = open_session(scheduler)
    assert (session.source, session.start_seconds) == ("auto", 7)
    scheduler.deliver([Language(language="de", probability=1)])
    await session.outbox.get()
    assert session.source == "de"
    session.retarget(["fr"])
    scheduler.commands[-1](stream)
    stream.retarget.assert_called_once_with(["fr"])
    session.close()
