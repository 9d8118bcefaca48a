"""Speaking and listening in rooms, through the Python client."""

import asyncio
from contextlib import aclosing, asynccontextmanager

import httpx

from booth.protocol import Text
from booth_client import connect, listen
from booth_client.sources import ENCODING, play


def new_room(server, verify=True, key=None, **fields):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return httpx.post(f"{server}/v1/rooms", json=fields, headers=headers, verify=verify).raise_for_status().json()


async def speak(server, samples, room=None, paced=False, events=None, source="en", **options):
    events = [] if events is None else events
    options |= {"room": room["id"], "key": room["speaker_key"]} if room else {}
    async with asyncio.timeout(180), connect(server, source=source, encoding=ENCODING, **options) as speaker:
        async for event in speaker.interpret(piece.tobytes() async for piece in play([samples], paced)):
            events.append(event)
    return events


async def until(condition, seconds=90):
    async with asyncio.timeout(seconds):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


def kinds(events, kind):
    return [event for event in events if isinstance(event, dict) and event["type"] == kind]


def finals(events, language=None):
    return sum(isinstance(event, Text) and event.final and language in (None, event.language) for event in events)


@asynccontextmanager
async def listening(server, room, language, **options):
    """Gives the list that its events go into, once it has the history."""
    events = []

    async def collect():
        async with aclosing(listen(server, room=room["id"], language=language, **options)) as incoming:
            async for event in incoming:
                events.append(event)

    task = asyncio.create_task(collect())
    try:
        await until(lambda: task.done() or kinds(events, "caught_up"))
        if task.done():
            task.result()
        yield events
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


def download(server, room, language, form="txt", **options):
    path = f"{server}/v1/rooms/{room['id']}/transcript"
    return httpx.get(path, params={"language": language, "format": form}, timeout=90, **options).raise_for_status().text
