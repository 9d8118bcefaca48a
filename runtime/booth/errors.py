"""Failures that a user can act on. `code` is what the protocol's `error` event carries, and `status` is for HTTP."""

from pydantic import ValidationError


class BoothError(Exception):
    code, status = "internal_error", 500
    retry_after: int | None = None


class BadMessage(BoothError):
    code, status = "bad_message", 400


class BadAudio(BoothError):
    code, status = "bad_audio", 400


class BadFile(BoothError):
    code, status = "bad_file", 400


class UnsupportedLanguage(BoothError):
    code, status = "unsupported_language", 400


class Unauthorized(BoothError):
    code, status = "unauthorized", 401


class Forbidden(BoothError):
    code, status = "forbidden", 403


class UnknownRoom(BoothError):
    code, status = "unknown_room", 404

    def __init__(self) -> None:
        super().__init__("There is no such room. It may have been deleted.")


class RoomClosed(BoothError):
    code, status = "room_closed", 409

    def __init__(self) -> None:
        super().__init__("The room is closed")


class Replaced(BoothError):
    code, status = "replaced", 409

    def __init__(self) -> None:
        super().__init__("Another speaker, or a newer connection, has taken over")


class CannotResume(BoothError):
    code, status = "cannot_resume", 409


class TooLarge(BoothError):
    code, status = "too_large", 413


class ModelUnavailable(BoothError):
    code, status = "model_unavailable", 503


class DeviceUnavailable(BoothError):
    code, status = "device_unavailable", 503


class IdleTimeout(BoothError):
    code, status = "idle_timeout", 408


class Overloaded(BoothError):
    code, status = "overloaded", 503
    retry_after = 10


class Unavailable(BoothError):
    """The server is stopping, or can't reach its store. A client resumes."""

    code, status = "unavailable", 503
    retry_after = 1


def explain(error: ValidationError) -> str:
    """Each fault on one line, after the field that it is in."""
    faults = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()[:5])
    return "; ".join(f"{field}: {message}" if field else message for field, message in faults)
