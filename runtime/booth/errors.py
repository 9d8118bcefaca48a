"""Failures that a user can act on. `code` is what the protocol's `error` event carries, and `status` is for HTTP."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError


class BoothError(Exception):
    """The base of every failure whose message is meant for the user."""

    code = "internal_error"
    status = 500
    retry_after: int | None = None


class BadMessage(BoothError):
    """A message or a request that is malformed, or out of order."""

    code = "bad_message"
    status = 400


class BadAudio(BoothError):
    """Streamed audio that is not what its sender declared."""

    code = "bad_audio"
    status = 400


class BadFile(BoothError):
    """A file that can't be read, written or used."""

    code = "bad_file"
    status = 400


class UnsupportedLanguage(BoothError):
    """A language, or a pair of them, that is unknown or that no model covers."""

    code = "unsupported_language"
    status = 400


class Unauthorized(BoothError):
    """A missing or wrong key."""

    code = "unauthorized"
    status = 401


class Forbidden(BoothError):
    """A request that the server's settings refuse: for its host, its origin, or a limit on rooms."""

    code = "forbidden"
    status = 403


class NotFound(BoothError):
    """A request for a route that doesn't exist."""

    code = "not_found"
    status = 404


class MethodNotAllowed(BoothError):
    """A request with a method that its route doesn't take."""

    code = "method_not_allowed"
    status = 405


class UnknownRoom(BoothError):
    """A request for a room that doesn't exist."""

    code = "unknown_room"
    status = 404

    def __init__(self) -> None:
        super().__init__("There is no such room. It may have been deleted.")


class RoomClosed(BoothError):
    """A request that needs an open room, made to a closed one."""

    code = "room_closed"
    status = 409

    def __init__(self) -> None:
        super().__init__("The room is closed")


class Replaced(BoothError):
    """The end of a stream whose place another speaker or connection has taken."""

    code = "replaced"
    status = 409

    def __init__(self) -> None:
        super().__init__("Another speaker, or a newer connection, has taken over")


class CannotResume(BoothError):
    """A request to resume a stream that the server can't carry on."""

    code = "cannot_resume"
    status = 409


class TooLarge(BoothError):
    """A message, an upload, or a count or a length in one, that is over its limit."""

    code = "too_large"
    status = 413


class ModelUnavailable(BoothError):
    """A model that is missing, damaged, or can't be prepared."""

    code = "model_unavailable"
    status = 503


class DeviceUnavailable(BoothError):
    """A device that is missing, or can't run the models correctly."""

    code = "device_unavailable"
    status = 503


class IdleTimeout(BoothError):
    """The end of a connection that has sent nothing for too long."""

    code = "idle_timeout"
    status = 408


class Overloaded(BoothError):
    """A refusal for lack of capacity. A client tries again later."""

    code = "overloaded"
    status = 503
    retry_after = 10


class Unavailable(BoothError):
    """A passing outage: the server is stopping, or can't reach its store. A client resumes."""

    code = "unavailable"
    status = 503
    retry_after = 1


@contextmanager
def validating() -> Iterator[None]:
    """A client's message that fails validation becomes a `BadMessage`, or `TooLarge` if it only passes limits."""
    try:
        yield
    except ValidationError as error:
        is_too_large = all(fault["type"].endswith("too_long") for fault in error.errors())
        raise (TooLarge if is_too_large else BadMessage)(explain(error)) from error


def explain(error: ValidationError) -> str:
    """Each fault on one line, after the field that it is in. Either may quote input of any length."""
    faults = ((".".join(map(str, fault["loc"]))[:300], fault["msg"][:300]) for fault in error.errors()[:5])
    return "; ".join(f"{field}: {message}" if field else message for field, message in faults)
