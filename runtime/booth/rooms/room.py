"""A room's record, and the messages of its log."""

import secrets
import time
from typing import Any

from pydantic import BaseModel, Field

from booth.protocol import Text

Message = dict[str, Any]  # `text`, `hide`, or `changed` when the record has. A store gives each its `seq`.

CHANGED: Message = {"type": "changed"}


class Speaker(BaseModel):
    """The record of a room's latest speaker, from which any server can resume the stream."""

    stream_id: str
    token: str  # of the one session that may write. A resumed stream gets a new one.
    source: str
    first_segment: int
    seconds: float  # the room's time at the stream's first sample
    is_active: bool = True
    is_finished: bool = False  # every sentence is closed and translated
    failed_languages: list[str] = []  # whose models did not load
    seen: float = Field(default_factory=time.time)


class Room(BaseModel):
    """A room's stored record: its settings and its speaker. Its text is in the log."""

    id: str = Field(default_factory=lambda: secrets.token_hex(12))
    title: str = ""
    created: float = Field(default_factory=time.time)
    languages: list[str] = []
    max_languages: int = 8  # listeners add no more than make this many
    closed: bool = False
    blank: bool = False
    hidden: list[int] = []
    speaker: Speaker | None = None

    def add_languages(self, codes: list[str]) -> None:
        self.languages = list(dict.fromkeys(self.languages + codes))

    def is_held_by(self, token: str) -> bool:
        return self.speaker is not None and self.speaker.token == token


def logged(message: Message) -> Message | None:
    """What the log keeps of a message."""
    if message["type"] == "text":
        return message | {"draft": ""} if message["commit"] or message["final"] else None
    return message if message["type"] == "hide" else None


def texts(messages: list[Message]) -> list[Text]:
    return [Text.model_validate(message) for message in messages if message["type"] == "text"]
