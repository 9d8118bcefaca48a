"""The `/v1/rooms/{id}/listen` websocket."""

from contextlib import suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from booth.errors import BadMessage, BoothError, Overloaded, Unavailable
from booth.protocol import Error
from booth.rooms.fanout import RoomFanout
from booth.server import sockets
from booth.server.broadcast import DirectSubscriber, frame
from booth.server.connections import Connection
from booth.server.frames import LimitedProtocol
from booth.server.guard import error_response
from booth.server.service import Service

CAUGHT_UP = frame({"type": "caught_up"})


async def serve_listener(socket: WebSocket, service: Service) -> None:
    try:
        Connection.of(socket.scope).become_listener()
    except Overloaded as error:
        await socket.send_denial_response(error_response(Error.of(error)))
        return
    await socket.accept()
    LimitedProtocol.of(socket.scope).refuse_long_messages()
    with suppress(WebSocketDisconnect):
        try:
            language = socket.query_params.get("language", "")
            after = socket.query_params.get("after")
            if not 0 < len(language) <= 64 or not (
                after is None or (after.isascii() and after.isdigit() and len(after) < 17)
            ):
                raise BadMessage("A listener gives a language, and may give the last seq that it has as after")
            await service.loaded.wait()
            async with service.rooms.visit(socket.path_params["room_id"]) as fanout:
                language = await service.rooms.request(fanout.room, language)
                await _listen(socket, fanout, language, None if after is None else int(after))
        except BoothError as error:
            await sockets.close(socket, Error.of(error))


async def _listen(socket: WebSocket, fanout: RoomFanout, language: str, after: int | None) -> None:
    listener = DirectSubscriber(socket.scope)
    connection = Connection.of(socket.scope)
    state = fanout.state
    listener.write(state)
    while (history := fanout.recent(language) if after is None else fanout.since(language, after)) is None:
        await connection.wait_for_turn()
        if listener.has_gone:
            return
        page, after = await fanout.page(language, after or 0)
        listener.write_history(page)
        await listener.drained()
    if fanout.task.done():  # while the history was read
        raise Unavailable("The room's fan-out has stopped")
    listener.write_history(history + (fanout.state if fanout.state != state else b"") + CAUGHT_UP)
    fanout.listeners[language].add(listener)

    async def refuse_messages() -> None:
        await sockets.receive(socket, None)
        raise BadMessage("A listener sends nothing")

    async def be_dismissed() -> None:
        raise await listener.dismissed

    try:
        await sockets.until_first(refuse_messages(), be_dismissed())
    finally:
        fanout.listeners[language].discard(listener)
