"""Reading a client's JSON without holding up the event loop.

The parser keeps the GIL, so a thread doesn't help it. Its time goes by the number of values, which is bounded first.
"""

import asyncio
from typing import Any, TypeVar

from pydantic import TypeAdapter
from pydantic_core import from_json

from booth.errors import BadMessage, TooLarge, validating

MAX_VALUES = 200_000  # the largest glossary has 170,000
MAX_CONTAINERS = 50_000  # the longest history has 20,000, and one for each of its words
SHORT_CHARACTERS = 16 << 10  # checking so many takes about as long as handing them to a thread

Message = TypeVar("Message")


def parse_json(text: str | bytes) -> Any:
    """Commas and brackets within strings count too, since telling them apart would be parsing."""
    data = text.encode() if isinstance(text, str) else text
    if data.count(b",") > MAX_VALUES or data.count(b"[") + data.count(b"{") > MAX_CONTAINERS:
        raise TooLarge(f"A message may have {MAX_VALUES} values, and {MAX_CONTAINERS} lists and objects")
    try:
        return from_json(data)
    except ValueError as error:
        raise BadMessage(f"Invalid JSON: {error}") from error


async def validate(kind: TypeAdapter[Message], fields: Any, characters: int) -> Message:
    """`characters` is the length of the text that gave the fields."""
    with validating():
        if characters <= SHORT_CHARACTERS:
            return kind.validate_python(fields)
        return await asyncio.to_thread(kind.validate_python, fields)


async def read_message(kind: TypeAdapter[Message], text: str | bytes) -> Message:
    return await validate(kind, parse_json(text), len(text))
