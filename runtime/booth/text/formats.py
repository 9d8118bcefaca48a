"""Segments as plain text, JSON and subtitles."""

import html
import json
from collections.abc import Callable
from typing import Literal

from pydantic_core import to_jsonable_python

from booth.text.segments import Segment, printable
from booth.text.sentences import spaced
from booth.text.subtitles import Cue, cues

Format = Literal["txt", "json", "srt", "vtt"]


def _times(cue: Cue, separator: str) -> str:
    def clock(seconds: float) -> str:
        minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}{separator}{milliseconds % 1000:03}"

    return f"{clock(cue.start)} --> {clock(cue.end)}"


def _srt(segments: list[Segment], language: str) -> str:
    # SRT has no escapes, and players read <tags>, {\codes} and arrows, so those get look-alike characters.
    inert = str.maketrans("<>{}", "‹›｛｝")
    numbered = enumerate(cues(segments), 1)
    return "".join(f"{number}\n{_times(cue, ',')}\n{cue.text.translate(inert)}\n\n" for number, cue in numbered)


def _vtt(segments: list[Segment], language: str) -> str:
    blocks = (f"{_times(cue, '.')}\n{html.escape(cue.text, quote=False)}\n\n" for cue in cues(segments))
    return "WEBVTT\n\n" + "".join(blocks)


def _txt(segments: list[Segment], language: str) -> str:
    return "".join(segment.text + "\n" for segment in printable(segments))


def whole_text(segments: list[Segment]) -> str:
    return "".join(spaced(segment.text) for segment in printable(segments)).lstrip()


def _json(segments: list[Segment], language: str) -> str:
    listed = to_jsonable_python(printable(segments))
    document = {"language": language, "text": whole_text(segments), "segments": listed}
    return json.dumps(document, ensure_ascii=False) + "\n"


WRITERS: dict[Format, Callable[[list[Segment], str], str]] = {"txt": _txt, "json": _json, "srt": _srt, "vtt": _vtt}
MEDIA_TYPES = {"txt": "text/plain", "json": "application/json", "srt": "application/x-subrip", "vtt": "text/vtt"}
