"""A server at its defaults, offered more than it can carry, on a machine that may slow down."""

import asyncio
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

from booth.inference.devices import all_threads
from booth_bench.datasets import Recording, playlist
from booth_bench.drivers import BoothDriver, Playback
from booth_bench.lag import match_words, spread
from booth_bench.live import STAGGER_SECONDS, Material
from booth_bench.scoring import score
from booth_bench.servers import Server
from booth_bench.table_data import NONE, Table
from booth_bench.word_logs import RunLog
from booth_client import ServerError

FAST_SENDERS = 2
RECOVERY_SECONDS = 15  # that the server has, after another process starts
SPIN = "import sys, time\nend = time.monotonic() + float(sys.argv[1])\nwhile time.monotonic() < end: pass"


@dataclass(frozen=True)
class Phase:
    """What a server is offered, and what else goes on meanwhile."""

    streams: int
    seconds: float
    fast_senders: int = 0
    rival_from: float | None = None  # when another process takes half the machine

    @property
    def beside(self) -> str:
        if self.rival_from is not None:
            return f"Half the machine taken after {self.rival_from:.0f} s"
        return f"{self.fast_senders} fast senders" if self.fast_senders else NONE

    @property
    def scored_from(self) -> float:
        return 0 if self.rival_from is None else self.rival_from + RECOVERY_SECONDS


class _Offer:
    """One phase's run."""

    def __init__(self, server: Server, material: Material, phase: Phase) -> None:
        self.accepted: set[int] = set()
        self.fast_seconds = 0.0
        self._driver = BoothDriver(server.url)
        self._languages = material.source, material.targets
        self._phase = phase

    async def play(self, recordings: Sequence[Recording]) -> list[Playback]:
        """Gives those that stayed."""
        others = [asyncio.create_task(self._hurry(recordings[0])) for _ in range(self._phase.fast_senders)]
        if self._phase.rival_from is not None:
            others += [asyncio.create_task(self._spin(self._phase.rival_from)) for _ in range(-(-all_threads() // 2))]
        try:
            playbacks = await asyncio.gather(*(self._speak(*each) for each in enumerate(recordings)))
        finally:
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)
        return [playback for playback in playbacks if playback]

    async def _speak(self, index: int, recording: Recording) -> Playback | None:
        await asyncio.sleep(STAGGER_SECONDS * index / self._phase.streams)
        try:
            return await self._driver(recording, *self._languages, True, lambda _: self.accepted.add(index))
        except ServerError as error:
            if error.code != "overloaded":
                raise
            return None

    async def _hurry(self, recording: Recording) -> None:
        while True:
            await self._driver(recording, *self._languages, False, lambda _: None)
            self.fast_seconds += recording.seconds

    async def _spin(self, start: float) -> None:
        await asyncio.sleep(start)
        rival = await asyncio.create_subprocess_exec(sys.executable, "-c", SPIN, str(2 * self._phase.seconds))
        try:
            await rival.wait()
        except asyncio.CancelledError:
            rival.kill()
            await rival.wait()
            raise


def measure_phase(server: Server, materials: Sequence[Material], phase: Phase) -> dict[str, str]:
    first = materials[0]
    recordings = [
        playlist(materials[index % len(materials)].recordings, index * 0.382 % 1, phase.seconds)
        for index in range(phase.streams)
    ]
    offer = _Offer(server, first, phase)
    began = time.monotonic()
    logs = [playback.log() for playback in asyncio.run(offer.play(recordings))]
    row = {
        "Offered": str(phase.streams),
        "Beside": phase.beside,
        "Accepted": str(len(offer.accepted)),
        "Stayed": str(len(logs)),
    }
    if not logs:
        return row

    run = RunLog(
        name=first.name,
        system="Booth",
        source=first.source,
        targets=list(first.targets),
        streams=len(logs),
        paced=True,
        wall_seconds=time.monotonic() - began,
        recordings=logs,
    )
    scores = score(run)
    utterances = [words for log in logs for words in match_words(log, first.source).by_utterance]
    lag = spread(
        [[word.committed - end for word, end in words if word.committed >= phase.scored_from] for words in utterances]
    )
    yaals = [each.long_yaal.value for each in scores.translations.values() if each.long_yaal]
    return row | {
        "WER, %": f"{scores.transcript.error_rate.value:.1f}",
        "Commit lag, s": f"{lag.mean.value:.2f}" if lag else NONE,
        "Its p95": f"{lag.p95:.2f}" if lag else NONE,
        "LongYAAL, s": f"{max(yaals):.2f}" if yaals else NONE,
        "Fast audio finished, s": f"{offer.fast_seconds:.0f}" if phase.fast_senders else NONE,
    }


def measure_overload(server: Server, materials: Sequence[Material], streams: int, seconds: float) -> Table:
    phases = [
        Phase(streams, seconds),
        Phase(streams, seconds + RECOVERY_SECONDS, rival_from=seconds / 3),
        Phase(2, seconds),
        Phase(2, seconds, FAST_SENDERS),
    ]
    return Table(
        title="Overload",
        note=(
            "The rows follow each other on one server. Figures are of the streams that stayed. Where another process "
            f"takes half the machine, commit lags count from {RECOVERY_SECONDS} s after it starts."
        ),
        rows=[measure_phase(server, materials, phase) for phase in phases],
    )
