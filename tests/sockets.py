"""Talking to a server's sockets without Booth's client, in messages that may be wrong."""

import asyncio
import json
from contextlib import suppress

import psutil
import websockets

START = {"type": "start", "source": "en"}
MIB = 1 << 20


def cap_memory(server, more_bytes):
    server.process.rlimit(psutil.RLIMIT_DATA, (server.process.memory_info().data + more_bytes,) * 2)


def dial(server, path="/v1/stream", **options):
    return websockets.connect(server.url.replace("http", "ws") + path, max_size=None, compression=None, **options)


async def exchange(server, *messages, path="/v1/stream", **options):
    """Sends everything, and then reads until the server closes. Gives the events and the close code."""
    events = []
    async with asyncio.timeout(30), dial(server, path, **options) as opened:
        with suppress(websockets.ConnectionClosed):
            for message in messages:
                await opened.send(json.dumps(message) if isinstance(message, dict) else message)
        with suppress(websockets.ConnectionClosed):
            async for message in opened:
                events.append(json.loads(message))
    return events, opened.close_code


async def outcome(server, *messages, **options):
    """The last event, and the close code."""
    events, code = await exchange(server, *messages, **options)
    return events[-1] if events else {}, code


def any_value(choose, depth=0):
    plain = [None, True, -1, 0, 1, 2**70, 1e308, "", "en", "fr", "auto", "*", "\0", "\ud800", "é" * 300, "end", "start"]
    if depth > 1 or choose.random() < 0.7:
        return choose.choice(plain)
    items = [any_value(choose, depth + 1) for _ in range(choose.randrange(3))]
    return items if choose.random() < 0.5 else {str(any_value(choose, 2)): item for item in items}


def mutated(choose, message):
    """With one value replaced, at any depth."""
    if not isinstance(message, dict | list) or not message or choose.random() < 0.1:
        return any_value(choose)
    message = message.copy()
    place = choose.choice(list(message) if isinstance(message, dict) else range(len(message)))
    message[place] = mutated(choose, message[place])
    return message
