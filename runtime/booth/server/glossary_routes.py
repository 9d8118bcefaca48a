"""`POST /v1/glossary`. A large file is read by another process, since a thread would keep the GIL from live streams."""

import asyncio
import subprocess
import sys

from fastapi import APIRouter, Request, Response

from booth.errors import BadFile
from booth.glossary import source_code
from booth.server import glossary_reply
from booth.server.service import Service
from booth.text.spreadsheets import ZIP_MARK

SMALL_BYTES = 64 << 10  # of text, which is read in less time than a process takes to start
READING_SECONDS = 60


def reply_from_process(data: bytes, source: str, details: bool) -> bytes:
    command = [sys.executable, "-P", "-m", glossary_reply.__name__, source, "details" if details else ""]
    try:
        done = subprocess.run(command, input=data, stdout=subprocess.PIPE, timeout=READING_SECONDS)
    except subprocess.TimeoutExpired:
        raise BadFile(f"The glossary was not read within {READING_SECONDS} s. Save its terms alone, as CSV.") from None
    if done.returncode == glossary_reply.REFUSED:
        raise BadFile(done.stdout.decode())
    done.check_returncode()
    return done.stdout


def glossary_routes(service: Service) -> APIRouter:
    router = APIRouter()
    one_process = asyncio.Lock()

    @router.post("/v1/glossary")
    async def glossary(request: Request, source: str, room: str | None = None, details: bool = False) -> Response:
        service.access.authorize(request, room=room)
        code = source_code(source)
        data = await request.body()
        if len(data) <= SMALL_BYTES and not data.startswith(ZIP_MARK):
            reply = await asyncio.to_thread(glossary_reply.glossary_reply, data, code, details)
        else:
            async with one_process:
                reply = await asyncio.to_thread(reply_from_process, data, code, details)
        return Response(reply, media_type="application/json")

    return router
