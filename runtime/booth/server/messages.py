"""Reading a client's JSON without holding up the event loop.

The parser keeps the GIL, so a thread doesn't help it. Its time goes by the number of values, which is bounded first.
"""

import asyncio
import re
from typing import TypedDict

from pydantic import OnErrorOmit, TypeAdapter
from pydantic_core import from_json

from booth.errors import BadMessage, TooLarge, validating

MAX_VALUES = 200_000  # the largest glossary has 170,000
MAX_CONTAINERS = 50_000  # the longest history has 20,000, and one for each of its words
SHORT_BYTES = 16 << 10  # validating so many takes about as long as handing them to a thread


class Credentials(TypedDict, total=False):
    """What says whose a `start` is. A wrong value is left out, since its error would copy all of it."""

    key: OnErrorOmit[str]
    room: OnErrorOmit[str]


_CREDENTIALS = TypeAdapter(Credentials)


def read_credentials(text: str) -> Credentials:
    """It makes no Python object of the other values, which is most of what parsing costs."""
    if not re.match(r"\s*{", text):
        return {}
    with validating():
        return _CREDENTIALS.validate_json(_bounded(text))


async def read_message[Message](kind: TypeAdapter[Message], text: str | bytes) -> Message:
    data = _bounded(text)
    try:
        fields = from_json(data, cache_strings=False)  # `validate_json` would copy the input into each of its errors
    except ValueError as error:
        raise BadMessage(f"Invalid JSON: {error}") from error
    with validating():
        if len(data) <= SHORT_BYTES:
            return kind.validate_python(fields)
        return await asyncio.to_thread(kind.validate_python, fields)


def _bounded(text: str | bytes) -> bytes:
    """Commas and brackets within strings count too, since telling them apart would be parsing."""
    data = text.encode() if isinstance(text, str) else text
    if data.count(b",") > MAX_VALUES or data.count(b"[") + data.count(b"{") > MAX_CONTAINERS:
        raise TooLarge(f"A message may have {MAX_VALUES} values, and {MAX_CONTAINERS} lists and objects")
    return data
