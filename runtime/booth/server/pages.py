"""The web pages, which are static files in `booth_web`."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from booth.sample import SAMPLE

FOLDER = Path(str(files("booth_web")))
PAGES = {
    "/": "home",
    "/rooms": "rooms",
    "/r/{room}": "listen",
    "/r/{room}/speak": "speak",
    "/r/{room}/captions": "captions",
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src 'self' blob:; frame-ancestors 'self'; base-uri 'none'",
    "Referrer-Policy": "same-origin",  # a room's address is its secret
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def _file(path: Path) -> Callable[[], Awaitable[FileResponse]]:
    async def respond() -> FileResponse:
        return FileResponse(path, headers=HEADERS)

    return respond


def add_pages(app: FastAPI) -> None:
    for route, name in PAGES.items():
        app.get(route)(_file(FOLDER / f"{name}.html"))
    app.get("/sample.opus")(_file(SAMPLE))
    app.mount("/static", StaticFiles(directory=FOLDER / "static"))
