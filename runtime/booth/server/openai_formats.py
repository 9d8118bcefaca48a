"""The fields of OpenAI's requests for audio files, and the bodies of its replies."""

import json
import zlib
from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.datastructures import FormData

from booth.errors import validating
from booth.languages import AUTO, language_name
from booth.protocol import LanguageName, Term
from booth.text.formats import MEDIA_TYPES, WRITERS, whole_text
from booth.text.segments import Segment, printable

MAX_KEYWORDS = 1000
LISTS = "languages", "keywords", "timestamp_granularities"

# OpenAI's clients require these. Booth has no such figures, so they hold constants that pass the usual filters.
PLACEHOLDERS = {"seek": 0, "tokens": [], "temperature": 0.0, "avg_logprob": 0.0, "no_speech_prob": 0.0}


class Fields(BaseModel):
    """What Booth reads of the form, beside its file."""

    language: LanguageName = ""
    languages: list[LanguageName] = []
    keywords: list[Term] = Field(default=[], max_length=MAX_KEYWORDS)
    response_format: Literal["json", "text", "srt", "vtt", "verbose_json"] = "json"
    timestamp_granularities: list[Literal["word", "segment"]] = []
    stream: bool = False

    @classmethod
    def of(cls, form: FormData) -> Fields:
        lists = {name: form.getlist(f"{name}[]") for name in LISTS}
        with validating():
            return cls.model_validate({**form, **lists})

    @property
    def media_type(self) -> str:
        if self.response_format in ("text", "srt"):
            return MEDIA_TYPES["txt"]
        return MEDIA_TYPES["vtt" if self.response_format == "vtt" else "json"]

    @property
    def opening(self) -> str:
        """The start of every reply, after which blank lines mean nothing."""
        return "WEBVTT\n" if self.response_format == "vtt" else ""


def listed_languages(language: str) -> list[dict[str, str]]:
    """Empty where none was detected."""
    return [] if language == AUTO else [{"code": language}]


def server_event(body: dict[str, Any]) -> str:
    return f"data: {json.dumps(body)}\n\n"


def reply(segments: list[Segment], fields: Fields, language: str, seconds: float, is_translation: bool) -> str:
    kind = fields.response_format
    if kind == "srt" or kind == "vtt":
        return WRITERS[kind](segments, language)
    if kind == "text":
        return whole_text(segments) + "\n"
    body: dict[str, Any] = {"text": whole_text(segments)}
    if kind == "verbose_json":
        body |= _details(printable(segments), fields, language, seconds)
    elif not is_translation:
        body["languages"] = listed_languages(language)
    return json.dumps(body, ensure_ascii=False, separators=(",", ":"))


def _details(segments: list[Segment], fields: Fields, language: str, seconds: float) -> dict[str, Any]:
    name = "" if language == AUTO else language_name(language).lower()
    details: dict[str, Any] = {"language": name, "duration": seconds}
    granularities = fields.timestamp_granularities or ["segment"]
    if "word" in granularities:
        words = (word for segment in segments for word in segment.words)
        details["words"] = [{"word": word.text, "start": word.start, "end": word.end} for word in words]
    if "segment" in granularities:
        details["segments"] = list(map(_verbose_segment, segments))
    return details


def _verbose_segment(segment: Segment) -> dict[str, Any]:
    text = segment.text.encode()
    own = {"id": segment.segment, "start": segment.start, "end": segment.end, "text": segment.text}
    return {**own, "compression_ratio": len(text) / len(zlib.compress(text)), **PLACEHOLDERS}
