"""Passages as plain text, JSON and subtitles."""

import html
import json
import math
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from pydantic_core import to_jsonable_python
from rich.cells import cell_len

from booth.passages import Passage
from booth.protocol import TimedWord
from booth.sentences import spaced, units

Format = Literal["txt", "json", "srt", "vtt"]

LINE_CHARACTERS = 42
WIDE_LINE_CHARACTERS = 16  # of Chinese, Japanese or Korean
CUE_CHARACTERS = 76  # two lines, with room for breaking between words
CUE_SECONDS = (1.0, 7.0)


class Cue(NamedTuple):
    start: float
    end: float
    text: str


def _width(text: str) -> float:
    return len(text) + (cell_len(text) - len(text)) * (LINE_CHARACTERS / WIDE_LINE_CHARACTERS - 1)


def _timed_words(passage: Passage) -> Iterator[TimedWord]:
    """With the spaces before them. A translation's were never spoken, so they share their sentence's time by length."""
    pace, end = (passage.end - passage.start) / len(passage.text), 0
    for word in passage.words:
        start, end = end, passage.text.index(word.text, end) + len(word.text)
        yield TimedWord(text=passage.text[start:end], start=word.start, end=word.end)
    for unit in units(passage.text[end:]):
        start, end = end + len(unit) - len(unit.lstrip()), end + len(unit)
        yield TimedWord(text=unit, start=passage.start + start * pace, end=passage.start + end * pace)


def _split(passage: Passage) -> Iterator[Cue]:
    """Cues of about equal length, so that none is a stray last word."""
    width = _width(passage.text)
    count = math.ceil(max(width / CUE_CHARACTERS, (passage.end - passage.start) / CUE_SECONDS[1]))
    cue = None
    for word in _timed_words(passage):
        if cue and _width(cue.text) < width / count and len(_lines(cue.text + word.text)) <= 2:
            cue = Cue(cue.start, word.end, cue.text + word.text)
        else:
            if cue:
                yield cue
            cue = Cue(word.start, word.end, word.text.lstrip())
    if cue:
        yield cue


def _lines(text: str) -> list[str]:
    lines: list[str] = []
    for unit in units(text):
        if lines and _width(lines[-1] + unit) <= LINE_CHARACTERS:
            lines[-1] += unit
        else:
            lines.append(unit.lstrip())
    return lines


def cues(passages: list[Passage]) -> list[Cue]:
    """A short cue stays up for a second where the next one leaves time."""
    split = [cue for passage in passages for cue in _split(passage)]
    following = [*(cue.start for cue in split[1:]), math.inf]
    return [
        Cue(cue.start, max(cue.end, min(cue.start + CUE_SECONDS[0], start)), "\n".join(_lines(cue.text)))
        for cue, start in zip(split, following, strict=False)
    ]


def _times(cue: Cue, separator: str) -> str:
    def clock(seconds: float) -> str:
        minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}{separator}{milliseconds % 1000:03}"

    return f"{clock(cue.start)} --> {clock(cue.end)}"


def _srt(passages: list[Passage], language: str) -> str:
    # SRT has no escapes, and players read <tags>, {\codes} and arrows, so those get look-alike characters.
    inert = str.maketrans("<>{}", "‹›｛｝")
    numbered = enumerate(cues(passages), 1)
    return "".join(f"{number}\n{_times(cue, ',')}\n{cue.text.translate(inert)}\n\n" for number, cue in numbered)


def _vtt(passages: list[Passage], language: str) -> str:
    blocks = (f"{_times(cue, '.')}\n{html.escape(cue.text, quote=False)}\n\n" for cue in cues(passages))
    return "WEBVTT\n\n" + "".join(blocks)


def _txt(passages: list[Passage], language: str) -> str:
    return "".join(passage.text + "\n" for passage in passages)


def whole_text(passages: list[Passage]) -> str:
    return "".join(spaced(passage.text) for passage in passages).lstrip()


def _json(passages: list[Passage], language: str) -> str:
    document = {"language": language, "text": whole_text(passages), "segments": to_jsonable_python(passages)}
    return json.dumps(document, ensure_ascii=False) + "\n"


WRITERS: dict[Format, Callable[[list[Passage], str], str]] = {"txt": _txt, "json": _json, "srt": _srt, "vtt": _vtt}
MEDIA_TYPES = {"txt": "text/plain", "json": "application/json", "srt": "application/x-subrip", "vtt": "text/vtt"}
