"""The messages of `/v1/stream`, which are also the events of an in-process stream. See docs/protocol.md."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from booth.errors import BoothError

DEFAULT_URL = "ws://127.0.0.1:8000"
EVERY_LANGUAGE = "*"
MAX_TARGETS = 32
MAX_TERMS = 5000  # in each language

Encoding = Literal["pcm_s16le", "pcm_f32le", "pcm_mulaw"]
Latency = Literal["low", "balanced", "quality"]
LanguageName = Annotated[str, Field(max_length=64)]
Term = Annotated[str, Field(max_length=200)]
GlossaryTable = Annotated[
    dict[LanguageName, Annotated[dict[Term, Term | None], Field(max_length=MAX_TERMS)]],
    Field(max_length=MAX_TARGETS + 2),
]


class Start(BaseModel):
    # A misspelt `sample_rate` must not fall back to the default and yield nonsense.
    model_config = ConfigDict(extra="forbid")

    type: Literal["start"] = "start"
    source: LanguageName
    targets: list[LanguageName] = Field(default=[], max_length=MAX_TARGETS)
    sample_rate: int = Field(default=16_000, ge=8_000, le=192_000)
    encoding: Encoding = "pcm_s16le"
    channels: int = Field(default=1, ge=1, le=8)
    latency: Latency = "balanced"
    glossary: GlossaryTable = {}


class Control(BaseModel):
    type: Literal["end", "flush", "keepalive"]


class Ready(BaseModel):
    type: Literal["ready"] = "ready"
    stream_id: str
    source: str
    targets: list[str]


class Language(BaseModel):
    type: Literal["language"] = "language"
    language: str
    probability: float


class TimedWord(BaseModel):
    text: str
    start: float
    end: float


class Text(BaseModel):
    type: Literal["text"] = "text"
    seq: int = 0
    language: str
    segment: int
    commit: str
    draft: str
    final: bool
    start: float
    end: float
    audio_time: float = 0.0
    words: list[TimedWord] = []  # the transcript's commit, piece by piece


class Ack(BaseModel):
    type: Literal["ack"] = "ack"
    samples: int


class Stats(BaseModel):
    audio_seconds: float
    speech_seconds: float
    words: int
    words_per_second: float
    real_time_factor: float
    stage_seconds: dict[str, float]
    graph_seconds: float


class Done(BaseModel):
    type: Literal["done"] = "done"
    stats: Stats


class Error(BaseModel):
    type: Literal["error"] = "error"
    code: str
    message: str
    retry_after: int | None = None

    @classmethod
    def of(cls, error: Exception) -> "Error":
        if not isinstance(error, BoothError):
            return cls(code=BoothError.code, message="The server failed. Its log has the cause.")
        return cls(code=error.code, message=str(error), retry_after=error.retry_after)


Event = Ready | Language | Text | Ack | Done | Error
