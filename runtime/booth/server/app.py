"""The server's routes."""

from functools import lru_cache, partial
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import WebSocketRoute
from starlette.types import ASGIApp
from starlette.websockets import WebSocket

from booth.errors import BadMessage, BoothError, MethodNotAllowed, NotFound, explain
from booth.languages import language_name
from booth.protocol import Error
from booth.server.glossary_routes import glossary_routes
from booth.server.guard import Guard, error_response
from booth.server.listen_socket import serve_listener
from booth.server.openai_files import openai_routes
from booth.server.openai_socket import serve_openai
from booth.server.pages import add_pages
from booth.server.room_routes import room_routes
from booth.server.service import ROLES, Service
from booth.server.simulstream_socket import serve_simulstream
from booth.server.stream_socket import serve_stream

NO_SUCH_ROUTE = "There is no such route"


async def _refuse_socket(socket: WebSocket, service: Service) -> None:
    await socket.send_denial_response(error_response(Error.of(NotFound(NO_SUCH_ROUTE))))


def _http_refusal(request: Request, error: HTTPException) -> BoothError:
    """Starlette's own refusals: of a route, a method or a form."""
    if error.status_code == NotFound.status:
        return NotFound(NO_SUCH_ROUTE)
    if error.status_code == MethodNotAllowed.status:
        return MethodNotAllowed(f"This route doesn't take {request.method:.20}")
    return BadMessage(error.detail)


SOCKETS = {
    "/v1/stream": serve_stream,
    "/v1/rooms/{room_id}/listen": serve_listener,
    "/v1/realtime/translations": serve_openai,
    "/v1/{path:path}": _refuse_socket,
    "/{path:path}": serve_simulstream,
}


def build_app(service: Service) -> ASGIApp:
    app = FastAPI(title="Booth", openapi_url=None)
    interpreter = service.interpreter

    @app.exception_handler(BoothError)
    @app.exception_handler(Exception)  # which is then raised again, and logged
    async def refuse(_: Request, error: Exception) -> Response:
        return error_response(Error.of(error))

    @app.exception_handler(HTTPException)
    async def refuse_request(request: Request, error: HTTPException) -> Response:
        response = error_response(Error.of(_http_refusal(request, error)))
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(RequestValidationError)
    async def refuse_fields(_: Request, error: Any) -> Response:
        return error_response(Error.of(BadMessage(explain(error))))

    @app.exception_handler(ClientDisconnect)
    async def let_go(*_: object) -> Response:
        return Response(status_code=400)

    @app.get("/healthz")
    async def health() -> Response:
        alive = service.scheduler.alive
        return JSONResponse({"status": "alive" if alive else "failed"}, 200 if alive else 503)

    @app.get("/readyz")
    async def readiness() -> Response:
        faults = {
            "loading": not service.loaded.is_set(),
            "failed": not service.scheduler.alive,
            "stopping": service.sessions.is_draining,
            "without its store": service.store_fault,
        }
        if status := next((status for status, fault in faults.items() if fault), None):
            return JSONResponse({"status": status}, 503)
        return JSONResponse({"status": "ready", **{role: interpreter.describe(role) for role in ROLES}})

    @app.get("/metrics")
    async def metrics(request: Request) -> Response:
        service.access.authorize(request)
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    @lru_cache(1)
    def described(revision: int) -> bytes:
        routes = interpreter.routes
        listed = [
            {"code": code, "name": language_name(code), "targets": routes.targets(code)} for code in routes.sources
        ]
        return bytes(JSONResponse({"languages": listed, "auto": routes.can_detect, "routes": routes.describe()}).body)

    @app.get("/v1/languages")
    def languages() -> Response:
        return Response(described(interpreter.routes.revision), media_type="application/json")

    app.include_router(glossary_routes(service))
    app.include_router(room_routes(service))
    app.include_router(openai_routes(service))
    app.router.routes[:0] = [WebSocketRoute(path, partial(serve, service=service)) for path, serve in SOCKETS.items()]
    add_pages(app)
    shared = CORSMiddleware(app, service.access.origins, allow_methods=["*"], allow_headers=["*"])
    return Guard(shared, service.access, service.settings)
