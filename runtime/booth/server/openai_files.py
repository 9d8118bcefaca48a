"""OpenAI's routes for audio files, and its list of models. Any `model` is accepted: Booth's routes choose."""

import asyncio
import hashlib
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack, suppress
from http import HTTPStatus
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from booth.audio.files import Upload
from booth.errors import BadMessage, BoothError
from booth.languages import ENGLISH
from booth.protocol import Error
from booth.server.guard import error_response
from booth.server.openai_formats import Fields
from booth.server.service import Service
from booth.server.settings import MAX_UPLOADS
from booth.server.slow_response import SlowResponse
from booth.server.sockets import client_gone
from booth.server.upload_job import UploadJob
from booth.server.upload_places import UploadPlaces
from booth.text.controls import without_controls

QUIET_SHARE = 0.75  # of a client's timeout, after which it is sent something
EVENT_QUIET_SECONDS = 15.0
REMEMBERED_FAILURES = 64


class _Order(NamedTuple):
    upload: Upload
    fields: Fields
    target: str | None

    def digest(self) -> bytes:
        """The same for a retry."""
        digest = hashlib.sha256(repr((self.fields, self.target)).encode())
        self.upload.file.seek(0)
        while block := self.upload.file.read(1 << 20):
            digest.update(block)
        return digest.digest()


class _Uploads:
    """Answers uploads, and keeps OpenAI's SDK from sending a long job again.

    The SDK gives up after 600 s of silence, and retries twice. So where a job is about to outlast that, the reply
    begins early with blank lines. A failure after that can only break the connection, so the retry is told of it.
    """

    def __init__(self, service: Service) -> None:
        self._service = service
        self._places = UploadPlaces(MAX_UPLOADS)
        self._untold: deque[tuple[bytes, Error]] = deque(maxlen=REMEMBERED_FAILURES)

    async def respond(self, request: Request, target: str | None) -> Response:
        self._service.access.authorize(request)
        quiet_seconds = _quiet_seconds(request)
        async with AsyncExitStack() as held:
            order = await self._receive(request, target, held)
            deadline = time.monotonic() + quiet_seconds
            if failure := await self._untold_failure(request, order):
                return error_response(failure)
            job = await UploadJob.start(self._service, *order, held)
            if order.fields.stream:
                seconds = min(quiet_seconds, EVENT_QUIET_SECONDS)
                return SlowResponse(job.events(), "text/event-stream", ": working\n\n", seconds, held.pop_all())
            working = asyncio.create_task(job.result())
            held.callback(working.cancel)
            await _wait(working, request, deadline)
            if not working.done():
                pieces = self._late_reply(order, working)
                return SlowResponse(pieces, order.fields.media_type, "\n", quiet_seconds, held.pop_all())
        result = working.result()
        if isinstance(result, Error):
            return error_response(result)
        return Response(result, media_type=order.fields.media_type)

    async def _receive(self, request: Request, target: str | None, held: AsyncExitStack) -> _Order:
        form = await held.enter_async_context(self._places.form(request))
        if not isinstance(file := form.get("file"), UploadFile):
            raise BadMessage("The multipart form needs a file")
        name = without_controls(file.filename or "The upload")[:200]
        return _Order(Upload(name, file.file), Fields.of(form), target)

    async def _late_reply(self, order: _Order, working: Awaitable[str | Error]) -> AsyncIterator[str]:
        yield order.fields.opening
        result = await working
        if isinstance(result, Error):
            if result.status < HTTPStatus.INTERNAL_SERVER_ERROR:  # it would only come again
                self._untold.append((await asyncio.to_thread(order.digest), result))
            raise BoothError(result.message)
        yield result.removeprefix(order.fields.opening)

    async def _untold_failure(self, request: Request, order: _Order) -> Error | None:
        if not self._untold or request.headers.get("x-stainless-retry-count", "0") == "0":
            return None
        digest = await asyncio.to_thread(order.digest)
        return dict(self._untold).get(digest)


def _quiet_seconds(request: Request) -> float:
    """How long the client may be left without a byte. OpenAI's SDK states its timeout, and others are left to wait."""
    with suppress(ValueError):
        if (timeout := float(request.headers.get("x-stainless-read-timeout", ""))) >= 0:
            return QUIET_SHARE * timeout
    return math.inf


async def _wait(working: asyncio.Task[Any], request: Request, deadline: float) -> None:
    leaving = asyncio.create_task(client_gone(request.receive))
    try:
        seconds = deadline - time.monotonic()
        done, _ = await asyncio.wait([working, leaving], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        leaving.cancel()
    if leaving in done:
        raise ClientDisconnect


def openai_routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1")
    uploads = _Uploads(service)

    @router.post("/audio/transcriptions")
    async def transcribe(request: Request) -> Response:
        return await uploads.respond(request, None)

    @router.post("/audio/translations")
    async def translate(request: Request) -> Response:
        return await uploads.respond(request, ENGLISH)

    @router.get("/models")
    async def models(request: Request) -> dict[str, Any]:
        service.access.authorize(request)
        routes = service.interpreter.routes
        served = [routes.recognizer, routes.fallback, *routes.translators]
        names = dict.fromkeys(["booth", *(model.manifest.checkpoint for model in served if model)])
        return {
            "object": "list",
            "data": [{"id": name, "object": "model", "created": 0, "owned_by": "booth"} for name in names],
        }

    return router
