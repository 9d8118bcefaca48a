"""The most concurrent streams that hold a latency bound, found by search and then confirmed by a long run."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic import BaseModel

from booth_bench.datasets import playlist
from booth_bench.drivers import Driver
from booth_bench.live import Material, run_live
from booth_bench.quality import Errors, error_rate
from booth_bench.scoring import Scores, score, utterance_errors
from booth_bench.servers import Server
from booth_bench.word_logs import RunLog
from booth_client import ServerError

log = logging.getLogger(__name__)


class Bound(BaseModel):
    p95_lag: float = 2.5
    long_yaal: float = 3.5
    added_error_rate: float = 0.5  # over one stream's, on the same utterances
    trial_seconds: float = 45
    confirm_seconds: float = 300


class Trial(BaseModel):
    streams: int
    seconds: float
    scores: Scores | None = None
    added_error_rate: float | None = None
    broken: list[str]


class Capacity(BaseModel):
    system: str
    bound: Bound
    streams: int
    trials: list[Trial]


def search(holds: Callable[[int], bool], confirms: Callable[[int], bool], first: int, most: int) -> int:
    """Grows by half until the bound breaks, then bisects to a tenth, then steps down until a long run agrees."""
    good, bad, streams = 0, most + 1, min(first, most)
    while bad - good > max(1, good // 10):
        good, bad = (streams, bad) if holds(streams) else (good, streams)
        streams = min(good + max(1, good // 2), most) if bad > most else (good + bad) // 2
    while good and not confirms(good):
        good -= max(1, good // 8)
    return good


def _broken(scores: Scores, added_error_rate: float, bound: Bound) -> list[str]:
    lag = scores.transcript.commit_lag
    yaals = [each.long_yaal for each in scores.translations.values()]
    checks = {
        "p95 lag": lag is not None and lag.p95 <= bound.p95_lag,
        "LongYAAL": all(yaal is not None and yaal.value <= bound.long_yaal for yaal in yaals),
        "WER": added_error_rate <= bound.added_error_rate,
    }
    return [name for name, held in checks.items() if not held]


def find_capacity(
    server: Server,
    driver: Driver,
    materials: Sequence[Material],
    alone: Sequence[RunLog],
    bound: Bound,
    first: int,
    most: int,
    keep: Callable[[RunLog], object],
) -> Capacity:
    """Streams take `materials` in turn, each from another place. `alone` is one stream's run on each of them."""
    source = materials[0].source
    baseline: dict[str, Errors] = {
        reference.id: errors
        for run in alone
        for recording in run.recordings
        for reference, errors in zip(recording.references, utterance_errors(recording, source), strict=True)
    }
    labelled = any(material.model_labelled_times for material in materials)
    trials = []

    def trial(streams: int, seconds: float) -> bool:
        played = [playlist(materials[i % len(materials)].recordings, i / streams, seconds) for i in range(streams)]
        name = f"{streams} streams for {seconds:.0f} s"
        try:
            run = run_live(
                server,
                driver,
                replace(materials[0], name=name, recordings=played, model_labelled_times=labelled),
                streams,
            )
        except ServerError as error:
            if error.code != "overloaded":
                raise
            trials.append(Trial(streams=streams, seconds=seconds, broken=["refused"]))
        else:
            keep(run)
            scores = score(run)
            expected = error_rate([baseline[reference.id] for each in played for reference in each.references])
            added = scores.transcript.error_rate.value - expected
            broken = _broken(scores, added, bound)
            trials.append(Trial(streams=streams, seconds=seconds, scores=scores, added_error_rate=added, broken=broken))
        log.info(
            "%s, %s: %s", driver.name, name, ", ".join(trials[-1].broken) + " broke" if trials[-1].broken else "held"
        )
        return not trials[-1].broken

    streams = search(lambda n: trial(n, bound.trial_seconds), lambda n: trial(n, bound.confirm_seconds), first, most)
    return Capacity(system=driver.name, bound=bound, streams=streams, trials=trials)
