"""Failures that a user can act on. `code` is what the protocol's `error` event carries."""

from pydantic import ValidationError


class BoothError(Exception):
    code = "internal_error"
    retry_after: int | None = None


class BadMessage(BoothError):
    code = "bad_message"


class BadAudio(BoothError):
    code = "bad_audio"


class BadFile(BoothError):
    code = "bad_file"


class UnsupportedLanguage(BoothError):
    code = "unsupported_language"


class ModelUnavailable(BoothError):
    code = "model_unavailable"


class DeviceUnavailable(BoothError):
    code = "device_unavailable"


class IdleTimeout(BoothError):
    code = "idle_timeout"


class Overloaded(BoothError):
    code = "overloaded"
    retry_after = 10


def explain(error: ValidationError) -> str:
    """Each fault on one line, after the field that it is in."""
    faults = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()[:5])
    return "; ".join(f"{field}: {message}" if field else message for field, message in faults)
