"""Paced streams through sockets, to show how far a server falls behind and how much of its time is Python's."""

import asyncio
import time
from typing import NamedTuple

import numpy as np

from booth.audio.features import SAMPLE_RATE
from booth.audio.files import read_audio
from booth.protocol import Done, Stats, Text
from booth.sample import SAMPLE
from booth_bench.live import STAGGER_SECONDS
from booth_client import connect
from booth_client.sources import ENCODING, play


class Load(NamedTuple):
    behind: float  # p95, from the audio that an event has consumed to its arrival
    words_per_second: float
    python_share: float


def drive(url: str, streams: int, seconds: float) -> Load:
    samples = np.resize(read_audio(SAMPLE), round(seconds * SAMPLE_RATE))
    delays: list[float] = []
    stats: list[Stats] = []

    async def speak(index: int) -> None:
        await asyncio.sleep(min(STAGGER_SECONDS, seconds / 4) * index / streams)
        async with connect(url, source="en", targets=["fr"], encoding=ENCODING) as connection:
            started = time.monotonic()
            async for event in connection.interpret(piece.tobytes() async for piece in play([samples])):
                if isinstance(event, Text):
                    delays.append(time.monotonic() - started - event.audio_time)
                elif isinstance(event, Done):
                    stats.append(event.stats)

    async def speak_all() -> None:
        await asyncio.gather(*map(speak, range(streams)))

    asyncio.run(speak_all())
    busy = sum(sum(each.stage_seconds.values()) for each in stats)
    share = 1 - sum(each.graph_seconds for each in stats) / busy
    return Load(float(np.percentile(delays, 95)), sum(each.words for each in stats) / seconds, share)
