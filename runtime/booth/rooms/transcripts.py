"""Rooms' logs as sentences, and those as files. This runs in the worker process, which keeps the last logs read."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from booth.languages import ENGLISH
from booth.rooms.room import Message, texts
from booth.rooms.store import Page
from booth.text.formats import WRITERS, Format
from booth.text.segments import Segment, add_commit

KEPT_LOGS = 4


class Gap(NamedTuple):
    """A sentence that the log lacks in some language, wholly or in part."""

    number: int
    texts: dict[str, str]  # as it was spoken, and then in English where the log has that
    final: list[str]  # the languages of `texts` in which it is complete


class File(NamedTuple):
    """A transcript or subtitles."""

    data: bytes
    sentences: int
    missing: int  # sentences that were spoken, and have no text in its language


class _Log:
    """A room's log as segments, which is read on from where it stopped."""

    def __init__(self) -> None:
        self.seq = 0
        self.segments: dict[str, dict[int, list[Segment]]] = defaultdict(lambda: defaultdict(list))
        self.finished: set[tuple[str, int]] = set()
        self.sources: dict[int, str] = {}

    def add(self, messages: list[Message]) -> None:
        for event in texts(messages):
            add_commit(self.segments[event.language][event.segment], event)
            if event.words:
                self.sources[event.segment] = event.language
            if event.final:
                self.finished.add((event.language, event.segment))

    def segment(self, language: str, number: int) -> Segment | None:
        return next(iter(self.segments[language].get(number, [])), None)

    def shown(self, hidden: list[int]) -> list[int]:
        return sorted(self.sources.keys() - set(hidden))

    def lacks(self, language: str, number: int) -> bool:
        return (language, number) not in self.finished and language != self.sources[number]


_logs: dict[str, _Log] = {}  # the longest unused first


def open_log(room_id: str) -> int:
    """Gives the `seq` up to which it has been read. The calls below are for the log that was last opened."""
    _logs[room_id] = _logs.pop(room_id, _Log())
    if len(_logs) > KEPT_LOGS:
        forget(next(iter(_logs)))
    return _logs[room_id].seq


def add(room_id: str, page: Page) -> None:
    _logs[room_id].add(page.messages())
    _logs[room_id].seq = page.last_seq


def gaps(room_id: str, language: str, hidden: list[int]) -> list[Gap]:
    log = _logs[room_id]
    found = []
    for number in log.shown(hidden):
        if log.lacks(language, number):
            source = log.sources[number]
            known = {code: segment.text for code in (source, ENGLISH) if (segment := log.segment(code, number))}
            found.append(Gap(number, known, [code for code in known if (code, number) in log.finished]))
    return found


def write(room_id: str, language: str, kind: Format, hidden: list[int], translations: dict[str, str]) -> File:
    """`translations` fill the gaps, by segment number."""
    log = _logs[room_id]
    segments = []
    missing = 0
    for number in log.shown(hidden):
        segment = log.segment(language, number)
        spoken = log.segment(log.sources[number], number)
        if spoken and log.lacks(language, number) and (text := translations.get(str(number))):
            segment = replace(spoken, text=text, words=[])
        if segment and segment.text:
            segments.append(segment)
        elif log.lacks(language, number) and str(number) not in translations:
            missing += 1
    return File(WRITERS[kind](segments, language).encode(), len(segments), missing)


def forget(room_id: str) -> None:
    _logs.pop(room_id, None)
