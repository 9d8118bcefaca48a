"""The HTTP routes of rooms. A room's link opens its state, its QR code and its transcripts. The rest needs a key."""

import asyncio
import io
from collections.abc import Coroutine
from functools import lru_cache
from typing import Annotated, Any

import segno
from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import AfterValidator, Field, TypeAdapter
from starlette.requests import ClientDisconnect

from booth.errors import Forbidden, UnsupportedLanguage
from booth.languages import choose_language
from booth.protocol import MAX_TARGETS, LanguageName, StrictModel
from booth.rooms.room import Room
from booth.server import sockets
from booth.server.links import room_links
from booth.server.messages import read_message
from booth.server.service import Service
from booth.text.controls import without_controls
from booth.text.formats import MEDIA_TYPES, Format


class RoomChanges(StrictModel):
    """The body of a request that creates or changes a room."""

    title: Annotated[str, AfterValidator(without_controls)] = Field(default="", max_length=200)
    languages: list[LanguageName] = Field(default=[], max_length=MAX_TARGETS, fail_fast=True)
    max_languages: int = Field(default=0, ge=0, le=MAX_TARGETS)
    closed: bool = False
    blank: bool = False


_CHANGES = TypeAdapter(RoomChanges)


async def _while_connected[Result](request: Request, work: Coroutine[Any, Any, Result]) -> Result:
    """Cancels the work when the client leaves, which the web framework doesn't."""
    working = asyncio.create_task(work)
    await sockets.until_first(working, sockets.client_gone(request.receive))
    if not working.done():
        raise ClientDisconnect
    return working.result()


@lru_cache(256)
def _qr_code(link: str) -> bytes:
    picture = io.BytesIO()
    segno.make_qr(link, error="m").save(picture, kind="svg", light="white", omitsize=True)
    return picture.getvalue()


def room_routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1/rooms")
    store = service.store
    rooms = service.rooms
    access = service.access

    def for_organizer(request: Request, room: Room) -> dict[str, Any]:
        links = room_links(request, service, room.id)
        key = access.speaker_key(room.id)
        links["speak_url"] += f"#key={key}"
        offered = rooms.coverage.offered(room)
        own = {"speaker_key": key, "created": room.created, "offered": offered, "warning": store.fault}
        return rooms.view(room) | links | own

    async def changes(request: Request) -> dict[str, Any]:
        """Read only after the key has been checked."""
        fields = (await read_message(_CHANGES, await request.body() or "{}")).model_dump(exclude_unset=True)
        if "languages" in fields:
            fields["languages"] = rooms.choose_languages(fields["languages"])
        return fields

    @router.post("")
    async def create(request: Request) -> dict[str, Any]:
        access.authorize(request)
        room = Room(**await changes(request))
        if len(await store.rooms()) >= service.settings.max_rooms:
            raise Forbidden(f"The server has its {service.settings.max_rooms} rooms. Delete one, or raise --max-rooms.")
        await store.create(room)
        return for_organizer(request, room)

    @router.get("")
    async def list_rooms(request: Request) -> dict[str, Any]:
        access.authorize(request)
        newest_first = sorted(await store.rooms(), key=lambda room: -room.created)
        return {"rooms": [for_organizer(request, room) for room in newest_first]}

    @router.get("/{room_id}")
    async def state(room_id: str) -> dict[str, Any]:
        return rooms.view(await store.get(room_id))

    @router.get("/{room_id}/status")
    async def status(request: Request, room_id: str) -> dict[str, Any]:
        access.authorize(request, room=room_id)
        return for_organizer(request, await store.get(room_id)) | {"listeners": await rooms.audience(room_id)}

    @router.patch("/{room_id}")
    async def change(request: Request, room_id: str) -> dict[str, Any]:
        access.authorize(request, room=room_id)
        fields = await changes(request)

        def edit(room: Room) -> None:
            for name, value in fields.items():
                setattr(room, name, value)

        room = await store.change(room_id, edit)
        await store.confirm()
        return for_organizer(request, room)

    @router.delete("/{room_id}", status_code=204)
    async def delete(request: Request, room_id: str) -> None:
        access.authorize(request, room=room_id)
        await store.delete(room_id)
        await service.downloads.forget(room_id)

    @router.delete("/{room_id}/segments/{segment}", status_code=204)
    async def hide(request: Request, room_id: str, segment: Annotated[int, Path(ge=0, le=2**40)]) -> None:
        access.authorize(request, room=room_id)
        await rooms.hide(room_id, segment)

    @router.get("/{room_id}/qr.svg")
    async def qr_code(request: Request, room_id: str) -> Response:
        link = room_links(request, service, (await store.get(room_id)).id)["listen_url"]
        return Response(_qr_code(link), media_type="image/svg+xml")

    @router.get("/{room_id}/transcript")
    async def transcript(
        request: Request,
        room_id: str,
        language: str | None = None,
        kind: Annotated[Format, Query(alias="format")] = "txt",
    ) -> Response:
        await service.loaded.wait()
        room = await store.get(room_id)
        code = choose_language(language or next(iter(room.languages), ""), room.languages, "This room has no text in")
        file = await _while_connected(request, service.downloads.file(room_id, code, kind))
        for missing in rooms.coverage.missing(room):
            if missing.language == code and not file.sentences:
                raise UnsupportedLanguage(missing.message)
        headers = {
            "Content-Disposition": f'attachment; filename="transcript.{code}.{kind}"',
            "Booth-Missing-Sentences": str(file.missing),
        }
        return Response(file.data, headers=headers, media_type=MEDIA_TYPES[kind])

    return router
