"""Live captions in a terminal: finished sentences scroll up, and the open ones change in place below them."""

import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterable, Sequence
from contextlib import AbstractAsyncContextManager
from statistics import fmean
from typing import Any

from pydantic import BaseModel
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text as Styled

from booth.languages import AUTO, language_name
from booth.protocol import Done, Language, Notice, Stats, Text
from booth.text.controls import without_controls
from booth.text.sentences import starts_word
from booth_client.client import Connection

COLOURS = ["cyan", "green", "magenta", "yellow", "blue"]


class Captions:
    def __init__(self, languages: Sequence[str], live: Live) -> None:
        self._live = live
        self._open = dict.fromkeys(languages, ("", ""))

    def show(self, event: Text) -> None:
        committed = self._open.get(event.language, ("", ""))[0] + event.commit
        self._open[event.language] = ("" if event.final else committed, event.draft)
        if event.final and self._live.console.is_terminal:
            self._live.console.print(self._table({event.language: (committed, "")}))
        elif event.final:
            print(f"{event.language}  {committed.lstrip()}", flush=True)
        if self._live.is_started:
            self._live.update(self._table(self._open), refresh=True)

    def _table(self, lines: dict[str, tuple[str, str]]) -> Table:
        table = Table.grid(padding=(0, 2))
        for language, (committed, draft) in lines.items():
            colour = COLOURS[list(self._open).index(language) % len(COLOURS)]
            text = Styled.assemble(committed.lstrip(), (draft if committed else draft.lstrip(), "dim italic"))
            table.add_row(Styled(language, f"bold {colour}"), text)
        return table


def _printable(value: Any) -> Any:
    """An event, or any part of one, without control characters. The server may not be the user's own."""
    if isinstance(value, BaseModel):
        return value.model_copy(update={name: _printable(field) for name, field in value})
    if isinstance(value, dict):
        return {_printable(key): _printable(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_printable, value))
    return without_controls(value) if isinstance(value, str) else value


def _summary(stats: Stats, lags: list[float]) -> str:
    speed = f"{stats.words_per_second:.0f} words/s of computing, real-time factor {stats.real_time_factor:.2f}"
    lag = f"; words were committed {fmean(lags):.2f} s after they ended" if lags else ""
    return f"{stats.words} words in {stats.audio_seconds:.1f} s of audio; {speed}{lag}"


async def caption(
    opening: AbstractAsyncContextManager[Connection], audio: AsyncIterable[bytes], as_json: bool, paced: bool
) -> dict[str, str]:
    """Gives each language's whole text."""
    async with opening as connection:
        started, lags, summary = time.monotonic() - connection.ready.start, [], ""
        commits: dict[str, list[str]] = defaultdict(list)
        live = Live(console=Console(), auto_refresh=False, transient=True)
        ready = _printable(connection.ready)
        captions = Captions([code for code in (ready.source, *ready.targets) if code != AUTO], live)
        if live.console.is_terminal and not as_json:
            live.start()
        try:
            async for received in connection.interpret(audio):
                event = _printable(received)
                if as_json:
                    print(event.model_dump_json(), flush=True)
                elif isinstance(event, Text):
                    captions.show(event)
                if isinstance(event, Text):
                    commits[event.language].append(event.commit)
                    now = time.monotonic() - started
                    lags += [now - word.end for word in event.words if paced and starts_word(word.text)]
                elif isinstance(event, Language):
                    print(f"The language is {language_name(event.language)}", file=sys.stderr)
                elif isinstance(event, Notice):
                    print(event.message, file=sys.stderr)
                elif isinstance(event, Done):
                    summary = _summary(event.stats, lags)
        finally:
            live.stop()
    print(summary, file=sys.stderr)
    return {language: "".join(pieces) for language, pieces in commits.items()}
