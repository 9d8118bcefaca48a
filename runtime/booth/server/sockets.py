"""What the websocket adapters share."""

import asyncio
from collections.abc import Awaitable

from starlette.types import Receive
from starlette.websockets import WebSocket, WebSocketDisconnect

from booth.errors import IdleTimeout, TooLarge
from booth.protocol import Error
from booth.scheduling import metrics
from booth.server.settings import MAX_JSON_BYTES

CLOSE_CODES = {"overloaded": 1013, "unavailable": 1012, "internal_error": 1011, "too_large": 1009}


async def receive(socket: WebSocket, seconds: float | None, most_text: int = MAX_JSON_BYTES) -> bytes | str:
    try:
        async with asyncio.timeout(seconds):
            message = await socket.receive()
    except TimeoutError:
        raise IdleTimeout(f"Nothing came for {seconds:g} s") from None
    except RuntimeError as error:  # how the ASGI server says that the client has gone
        raise WebSocketDisconnect(1006) from error
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect(message["code"])
    if (text := message.get("text")) is None:
        return bytes(message["bytes"])
    if len(text) > most_text:
        raise TooLarge(f"A text message may have {most_text >> 20} MiB at most")
    return str(text)


async def send(socket: WebSocket, text: str) -> None:
    try:
        await socket.send_text(text)
    except RuntimeError as error:
        raise WebSocketDisconnect(1006) from error


async def close(socket: WebSocket, error: Error | None = None, text: str | None = None) -> None:
    """After the error, if there is one: as its event, or as the `text` that another protocol has for it."""
    if error:
        metrics.REFUSALS.labels(error.code).inc()
        await send(socket, text or error.model_dump_json(exclude_none=True))
    try:
        await socket.close(CLOSE_CODES.get(error.code, 1008) if error else 1000)
    except RuntimeError as failure:
        raise WebSocketDisconnect(1006) from failure


async def client_gone(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def until_first(*works: Awaitable[object]) -> None:
    """Runs them until one ends or fails."""
    tasks = [asyncio.ensure_future(work) for work in works]
    try:
        finished, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for error in [task.exception() for task in finished]:
            if error:
                raise error
    finally:
        for task in tasks:
            task.cancel()
