"""Passages as plain text, JSON and subtitles."""

import html
import json
import math
import re
import textwrap
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from pydantic_core import to_jsonable_python

from booth.passages import Passage
from booth.protocol import TimedWord

Format = Literal["txt", "json", "srt", "vtt"]

LINE_CHARACTERS = 42
CUE_CHARACTERS = 76  # two lines, with room for breaking between words
CUE_SECONDS = (1.0, 7.0)


class Cue(NamedTuple):
    start: float
    end: float
    text: str


def _timed_words(passage: Passage) -> list[TimedWord]:
    """A translation's words were never spoken, so they share their sentence's time by length."""
    if passage.words:
        return passage.words
    pace = (passage.end - passage.start) / len(passage.text)
    return [
        TimedWord(text=word[0], start=passage.start + word.start() * pace, end=passage.start + word.end() * pace)
        for word in re.finditer(r"\S+", passage.text)
    ]


def _split(passage: Passage) -> Iterator[Cue]:
    """Cues of about equal length, so that none is a stray last word."""
    count = math.ceil(max(len(passage.text) / CUE_CHARACTERS, (passage.end - passage.start) / CUE_SECONDS[1]))
    cue = None
    for word in _timed_words(passage):
        if cue and len(cue.text) < len(passage.text) / count and len(_lines(f"{cue.text} {word.text}")) <= 2:
            cue = Cue(cue.start, word.end, f"{cue.text} {word.text}")
        else:
            if cue:
                yield cue
            cue = Cue(word.start, word.end, word.text)
    if cue:
        yield cue


def _lines(text: str) -> list[str]:
    return textwrap.wrap(text, LINE_CHARACTERS, break_long_words=False, break_on_hyphens=False)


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


def _json(passages: list[Passage], language: str) -> str:
    text = " ".join(passage.text for passage in passages)
    document = {"language": language, "text": text, "segments": to_jsonable_python(passages)}
    return json.dumps(document, ensure_ascii=False) + "\n"


WRITERS: dict[Format, Callable[[list[Passage], str], str]] = {"txt": _txt, "json": _json, "srt": _srt, "vtt": _vtt}
