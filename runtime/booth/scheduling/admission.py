"""How full the machine is, by what each model has cost on it.

A step takes all the audio that waits, so steps grow until one lasts as long as a cycle over all the streams, and a busy
processor says nothing. But one stream's step takes about the same time at any load. So the load is the length of a
cycle in which every stream speaks, over the longest that keeps the lag bound.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from booth.audio.features import FRAME_SECONDS
from booth.scheduling import metrics

LONGEST_CYCLE = 1.0  # seconds. The bound breaks at about 1.1, and a shared machine's speed wavers.
FIXED_SECONDS = 2.5  # a step costs as if it had this much more audio
MEMORY_SECONDS = 15.0  # that an estimate remembers, of a full machine's work


class Cycle(NamedTuple):
    """One timed step of some live streams."""

    models: Sequence[str]  # one for each of their stages
    seconds: Mapping[str, float]  # by model
    audio_seconds: float  # by which a stream advanced, on average

    @property
    def duration(self) -> float:
        return sum(self.seconds.values())


class LoadGauge:
    """Each model's cost: the share of the machine that it takes for one live stream."""

    def __init__(self, fixed_step: bool = False) -> None:
        self.costs: dict[str, float] = {}
        self._calibrated: dict[str, float] = {}
        self._fixed_seconds = 0 if fixed_step else FIXED_SECONDS  # steps that never lengthen never get cheaper
        self._observed_seconds: dict[str, float] = defaultdict(float)

    def load(self, models: Iterable[str]) -> float:
        """1 is full. A model that has yet to run counts as much as the dearest that has."""
        costs = self.costs
        dearest = max(costs.values(), default=0)
        return sum(costs.get(model, dearest) for model in models)

    def measured_load(self, cycle: Cycle) -> float:
        """By that cycle alone."""
        return cycle.duration * self._share_per_second(cycle)

    def calibrate(self, cycle: Cycle) -> None:
        self._calibrated = self._costs_in(cycle)
        self._update(self._calibrated)
        self._observed_seconds |= dict.fromkeys(cycle.models, MEMORY_SECONDS)

    def forget_slowdowns(self) -> None:
        """For an idle machine, which could never show that it has recovered."""
        self._update({model: min(cost, self.costs[model]) for model, cost in self._calibrated.items()})

    def observe(self, cycle: Cycle, is_full: bool) -> None:
        # Small batches say little of large ones, so a nearly idle machine hardly moves a settled estimate.
        fullness = 1 if is_full else min(1, self.load(cycle.models))
        costs = {}
        for model, measured in self._costs_in(cycle).items():
            cost = self.load([model])
            self._observed_seconds[model] += cycle.audio_seconds
            observed = self._observed_seconds[model]
            rate = 1 / (observed + 1) if observed < MEMORY_SECONDS else fullness**2 / MEMORY_SECONDS
            costs[model] = cost + (measured - cost) * rate * cycle.audio_seconds
        self._update(costs)

    def _update(self, costs: dict[str, float]) -> None:
        self.costs = self.costs | costs  # not in place, since other threads read it
        for model, cost in costs.items():
            metrics.COST.labels(model).set(cost)

    def _costs_in(self, cycle: Cycle) -> dict[str, float]:
        share = self._share_per_second(cycle)
        return {model: cycle.seconds.get(model, 0) * share / count for model, count in Counter(cycle.models).items()}

    def _share_per_second(self, cycle: Cycle) -> float:
        """What one second of that cycle would take of the longest one, in which each step has more audio."""
        audio_seconds = max(cycle.audio_seconds, FRAME_SECONDS)
        return (LONGEST_CYCLE + self._fixed_seconds) / (audio_seconds + self._fixed_seconds) / LONGEST_CYCLE
