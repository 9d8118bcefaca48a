"""How much clients without a key can delay a live speaker. It all stays on loopback."""

import asyncio
import json
import multiprocessing
import os
import secrets
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np

from booth.errors import BoothError
from booth.protocol import Latency, Text, TimedWord
from booth.rooms.room import Message, Room
from booth.rooms.sqlite import SqliteStore
from booth.server.network import raise_file_limit
from booth_bench.datasets import Recording
from booth_bench.keyless_requests import KeylessLoad, keyless_loads, send_for
from booth_bench.servers import MemoryWatch, Server, call
from booth_bench.table_data import NONE, Table
from booth_client import connect
from booth_client.sources import ENCODING, play

TARGET_SECONDS = 0.2
LATENCY: Latency = "quality"  # in shorter fixed steps, one stream alone can fill two cores
LONG_ROOM_SECONDS = 10 * 3600
SENTENCE = [f" {word}" for word in ["This", "talk", "goes", "on", "and", "on", "for", "ten", "whole", "hours."]]
WORD_SECONDS = 0.4
COMMIT_WORDS = 2
IDLE_CHECK_SECONDS = 0.25
IDLE_CHECKS = 120


class _Commit(NamedTuple):
    language: str
    text: str
    seconds: float  # from the talk's start to its arrival


def _long_talk(language: str, seconds: float) -> Iterator[Message]:
    for first in range(0, round(seconds / WORD_SECONDS), COMMIT_WORDS):
        words = [
            TimedWord(text=SENTENCE[index % len(SENTENCE)], start=index * WORD_SECONDS, end=(index + 1) * WORD_SECONDS)
            for index in range(first, first + COMMIT_WORDS)
        ]
        commit = "".join(word.text for word in words)
        yield Text(
            language=language,
            segment=first // len(SENTENCE),
            commit=commit,
            draft="",
            final=commit.endswith("."),
            start=words[0].start,
            end=words[-1].end,
            words=words,
        ).model_dump(exclude_none=True)


async def write_long_room(folder: Path, language: str, seconds: float) -> str:
    """Into a data folder that no server has open. Gives the room's id."""
    room = Room(languages=[language])
    store = SqliteStore(folder / "rooms.sqlite")
    await store.open()
    try:
        await store.create(room)
        await store.publish(room.id, list(_long_talk(language, seconds)))
    finally:
        await store.close()
    return room.id


def _prepare_sender() -> None:
    """A real client would be on another machine, and take none of the server's cores."""
    os.nice(19)
    raise_file_limit()


def _delays(quiet: Sequence[_Commit], loaded: Sequence[_Commit]) -> list[float]:
    """For each character, which compares the runs even where their commits are cut differently."""
    delays = []
    for language in {commit.language for commit in quiet}:
        arrivals = [
            [commit.seconds for commit in run if commit.language == language for _ in commit.text]
            for run in (quiet, loaded)
        ]
        delays += [late - early for early, late in zip(*arrivals, strict=False)]
    return delays


class _Trials:
    """The same talk again and again, each time in a new room."""

    def __init__(self, server: Server, key: str, talk: Recording, languages: Sequence[str]) -> None:
        self._server = server
        self._key = key
        self._talk = talk
        self._languages = languages
        self._port = urlsplit(server.url).port or 0

    def new_room(self) -> str:
        headers = {"Authorization": f"Bearer {self._key}"}
        request = urllib.request.Request(f"{self._server.url}/v1/rooms", headers=headers)
        return str(json.loads(call(request, {"languages": list(self._languages)}))["id"])

    async def speak(self, room: str, on_ready: Callable[[], object] = lambda: None) -> list[_Commit]:
        source = self._languages[0]
        async with connect(
            self._server.url, source=source, room=room, key=self._key, encoding=ENCODING, latency=LATENCY
        ) as speaker:
            on_ready()
            began = time.monotonic()
            return [
                _Commit(event.language, event.commit, time.monotonic() - began)
                async for event in speaker.interpret(piece.tobytes() async for piece in play([self._talk.samples]))
                if isinstance(event, Text) and event.commit
            ]

    def row(self, quiet: list[_Commit], room: str, load: KeylessLoad, sender: ProcessPoolExecutor) -> dict[str, str]:
        sending = []

        def begin() -> None:
            sending.append(sender.submit(send_for, self._port, load, self._talk.seconds))

        self._wait_until_idle()
        with MemoryWatch(self._server.process) as memory:
            commits = asyncio.run(self.speak(room, begin))
            connections = sending[0].result()
        delays = _delays(quiet, commits)
        is_same = sorted(each[:2] for each in commits) == sorted(each[:2] for each in quiet)
        return {
            "Each socket sends": load.name,
            "Sockets": str(load.sockets),
            "Connections": str(connections),
            "Mean delay, s": f"{np.mean(delays):.2f}" if delays else NONE,
            "Most delay, s": f"{max(delays):.2f}" if delays else NONE,
            "Same commits": "yes" if is_same else "no",
            "Peak memory, MB": f"{memory.peak_mb:.0f}",
        }

    def _wait_until_idle(self) -> None:
        """What the last load left behind would count against the next."""
        for _ in range(IDLE_CHECKS):
            before = self._server.cpu_seconds()
            time.sleep(IDLE_CHECK_SECONDS)
            if self._server.cpu_seconds() - before < IDLE_CHECK_SECONDS / 10:
                return


def measure_keyless(
    start_server: Callable[..., AbstractContextManager[Server]],
    talk: Recording,
    languages: Sequence[str],
    crowd: int,
    only: str = "",
    long_room_seconds: float = LONG_ROOM_SECONDS,
) -> Table:
    """`start_server` takes options of `booth serve`. The first language is the speaker's."""
    names = [load.name for load in keyless_loads("", "", "", crowd)]
    chosen = [index for index, name in enumerate(names) if only.lower() in name.lower()]
    if not chosen:
        raise BoothError(f"No load has {only!r} in its name. They are: {'; '.join(names)}.")
    key = secrets.token_hex(16)
    context = multiprocessing.get_context("spawn")
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, context, _prepare_sender) as sender:
        sender.submit(os.getpid).result()  # it starts now, and not in a trial
        long_room = asyncio.run(write_long_room(Path(folder), languages[0], long_room_seconds))
        with start_server("--data-dir", folder, "--key", key, "--fixed-step", "--ignore-load") as server:
            trials = _Trials(server, key, talk, languages)
            asyncio.run(trials.speak(trials.new_room()))  # the first talk may load a model
            quiet = asyncio.run(trials.speak(trials.new_room()))
            if not quiet:
                raise BoothError(f"{talk.name} gave no words, so there are no commits to time")
            rows = [trials.row(quiet, trials.new_room(), KeylessLoad("Nothing", 0, b""), sender)]
            for index in chosen:
                room = trials.new_room()
                rows.append(trials.row(quiet, room, keyless_loads(room, long_room, languages[0], crowd)[index], sender))
    note = (
        f"How much later a room's speaker gets the {len(quiet)} commits of a talk of {talk.seconds:.0f} s than in a "
        f"quiet run. The target is at most {TARGET_SECONDS} s, and the first row shows the noise. A socket that is "
        "closed connects again."
    )
    return Table(title=f"Clients without a key, beside a speaker in {', '.join(languages)}", note=note, rows=rows)
