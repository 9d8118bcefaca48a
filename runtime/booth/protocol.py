"""The messages of `/v1/stream`, which are also the events of an in-process stream. See docs/protocol.md."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator
from pydantic_core import PydanticCustomError

from booth.errors import BoothError

DEFAULT_URL = "ws://127.0.0.1:8000"
EVERY_LANGUAGE = "*"
MAX_TARGETS = 32
MAX_TERMS = 5000
HISTORY_SEGMENTS = 12
MAX_HISTORY = 10_000
MAX_SEGMENT_CHARACTERS = 4000
MAX_SEGMENT_WORDS = 1000  # more than a translator writes for one sentence
MAX_FIELDS = 100
KEEPALIVE_SECONDS = 5  # the longest that the server is silent
SAMPLE_BYTES = {"pcm_s16le": 2, "pcm_f32le": 4, "pcm_mulaw": 1}

# Validation keeps the GIL until it calls into Python, so this lets other threads run between a long list's items.
_YIELDING = AfterValidator(lambda value: value)

Encoding = Literal["pcm_s16le", "pcm_f32le", "pcm_mulaw"]
Latency = Literal["low", "balanced", "quality"]
LanguageName = Annotated[str, Field(max_length=64)]
Seconds = Annotated[float, Field(ge=0, le=1e9)]
Term = Annotated[str, Field(max_length=200)]
GlossaryTable = Annotated[
    dict[LanguageName, Annotated[dict[Term, Term | None], Field(max_length=MAX_TERMS, fail_fast=True), _YIELDING]],
    Field(max_length=MAX_TARGETS + 2, fail_fast=True),
]


class StrictModel(BaseModel):
    """A message that refuses unknown fields, so that a misspelt one can't fall back to its default."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _has_few_fields(cls, fields: Any) -> Any:
        """Each unknown one would make an error of its own."""
        if isinstance(fields, dict) and len(fields) > MAX_FIELDS:
            raise PydanticCustomError("too_long", "There are too many fields")
        return fields


class TimedWord(BaseModel):
    """A word or a piece of one, and when it was spoken."""

    text: str
    start: Seconds
    end: Seconds


class Text(BaseModel):
    """An update to one segment in one language: `commit` is appended for good, and `draft` replaces the last draft."""

    type: Literal["text"] = "text"
    seq: int = 0
    language: str
    segment: int = Field(ge=0, le=2**40)
    commit: str
    draft: str
    final: bool
    start: Seconds
    end: Seconds
    audio_time: float = 0.0
    # The transcript's commit, piece by piece
    words: list[TimedWord] = Field(default=[], max_length=MAX_SEGMENT_CHARACTERS, fail_fast=True)
    sent_at: float | None = None  # in a room: when it was committed, in Unix time

    @property
    def is_lasting(self) -> bool:
        return bool(self.commit) or self.final


History = Annotated[list[Annotated[Text, _YIELDING]], Field(max_length=MAX_HISTORY, fail_fast=True)]


class Resume(StrictModel):
    """The part of `Start` that says which stream to carry on, and from where."""

    stream_id: str = Field(max_length=64)
    samples: int = Field(ge=0, le=2**40)
    after: int = Field(ge=0, le=2**53)
    history: History | None = None  # the last `HISTORY_SEGMENTS`' commits

    @field_validator("history")
    @classmethod
    def _holds_sentences(cls, history: list[Text] | None) -> list[Text] | None:
        lengths = Counter[tuple[str, int]]()
        words = Counter[tuple[str, int]]()
        for event in history or []:
            words[event.language, event.segment] += event.commit.count(" ")
            lengths[event.language, event.segment] += len(event.commit) + 1
        if max(lengths.values(), default=0) > MAX_SEGMENT_CHARACTERS:
            raise PydanticCustomError(
                "too_long", "A segment may have {most} characters", {"most": MAX_SEGMENT_CHARACTERS}
            )
        if max(words.values(), default=0) > MAX_SEGMENT_WORDS:
            raise PydanticCustomError("too_long", "A segment may have {most} words", {"most": MAX_SEGMENT_WORDS})
        return history


class Start(StrictModel):
    """A client's first message, which declares the languages and the audio's format."""

    type: Literal["start"] = "start"
    source: LanguageName
    targets: list[LanguageName] = Field(default=[], max_length=MAX_TARGETS, fail_fast=True)
    sample_rate: int = Field(default=16_000, ge=8_000, le=192_000)
    encoding: Encoding = "pcm_s16le"
    channels: int = Field(default=1, ge=1, le=8)
    latency: Latency = "balanced"
    glossary: GlossaryTable = {}
    room: str | None = Field(default=None, max_length=64)
    key: str | None = Field(default=None, max_length=512, repr=False)
    resume: Resume | None = None

    @property
    def sample_bytes(self) -> int:
        return SAMPLE_BYTES[self.encoding] * self.channels


class Control(BaseModel):
    """A client's message without data: it ends the audio, flushes the text, or keeps the connection open."""

    type: Literal["end", "flush", "keepalive"]


class Ready(BaseModel):
    """The server's answer to `Start`, with the stream's id and its languages' codes."""

    type: Literal["ready"] = "ready"
    stream_id: str
    source: str
    targets: list[str]
    start: float = 0.0  # the time of the stream's first sample, which in a room follows the last speaker's


class Language(BaseModel):
    """The source language that was detected."""

    type: Literal["language"] = "language"
    language: str
    probability: float


class Ack(BaseModel):
    """An acknowledgement that all the text for the stream's first `samples` samples has been committed."""

    type: Literal["ack"] = "ack"
    samples: int


class Notice(BaseModel):
    """A warning, after which the stream goes on."""

    type: Literal["warning"] = "warning"
    code: str
    message: str


class Stats(BaseModel):
    """A finished stream's totals and computing times."""

    audio_seconds: float
    speech_seconds: float
    words: int
    words_per_second: float
    real_time_factor: float
    stage_seconds: dict[str, float]
    graph_seconds: float


class Done(BaseModel):
    """The last event of a stream that ended well."""

    type: Literal["done"] = "done"
    stats: Stats


class Error(BaseModel):
    """The last event of a stream that failed, or the body of an HTTP error."""

    type: Literal["error"] = "error"
    code: str
    message: str
    retry_after: int | None = None
    status: int = Field(default=500, exclude=True)  # for HTTP

    @classmethod
    def of(cls, error: Exception) -> Error:
        if not isinstance(error, BoothError):
            return cls(code=BoothError.code, message="The server failed. Its log has the cause.")
        return cls(code=error.code, message=str(error), retry_after=error.retry_after, status=error.status)


Event = Ready | Language | Text | Ack | Notice | Done | Error


def recent_commits(events: Sequence[Text]) -> list[Text]:
    """What a stream needs to take over from the one that gave these."""
    first = max((event.segment for event in events), default=0) - HISTORY_SEGMENTS
    return [event for event in events if event.segment > first and event.is_lasting]
