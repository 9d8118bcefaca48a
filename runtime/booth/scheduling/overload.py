"""What the scheduler does when live streams fall behind: it degrades them, and then sheds some."""

import logging
import math
from collections import deque
from collections.abc import Sequence
from statistics import median

from booth.errors import Overloaded
from booth.protocol import Notice
from booth.scheduling.admission import Cycle, LoadGauge
from booth.scheduling.handle import Handle, models_of
from booth.translation.degradation import Degradation

# Seconds by which the machine keeps the median stream's audio waiting, averaged over the last `SMOOTHING_SECONDS`.
SMOOTHING_SECONDS = 3.0
CALM_DELAY = 1.25
STRAINED_DELAY = 1.4  # if the machine is also over full
LATE_DELAY = 2.0  # whatever the cause
HOPELESS_DELAY = 8.0  # at which even the last stream is shed

HURRIED_DELAY = 0.9  # of one stream, which then takes longer steps whatever the others do

LASTING_SECONDS = 4.5  # of cycles on an overfull machine, before any stream is shed
RECOVERY_SECONDS = 3.0  # of calm, for each level
DEGRADED_SECONDS = 20.0  # after which a stream is shed, so that the others get their full service back
WARNING_SECONDS = 60.0  # between two to the same stream

DEGRADED = "The server is short of time. Drafts may stop, and translations may come by whole sentences."
SHED = "The server can't keep up with this stream any more. Resume it later."

log = logging.getLogger(__name__)


def _have_lasted(cycles: Sequence[Cycle]) -> bool:
    return len(cycles) > 1 and sum(cycle.duration for cycle in cycles) >= LASTING_SECONDS


class OverloadControl:
    """Follows the live streams' delay from cycle to cycle."""

    def __init__(self, gauge: LoadGauge) -> None:
        self._gauge = gauge
        self._delay = 0.0
        self._observed_at = -math.inf
        self._level = 0.0  # a `Degradation`, which wears off while all is calm
        self._calm_since = 0.0
        self._patient_until = 0.0
        self._overfull: deque[Cycle] = deque()  # the last cycles, if they all were

    def degradation(self, now: float) -> Degradation:
        return Degradation(math.ceil(self._level_at(now)))

    def degrade(self, handles: Sequence[Handle], now: float) -> None:
        for handle in handles:
            own = Degradation.LONGER_STEPS if handle.delay > HURRIED_DELAY else Degradation.NONE
            handle.stream.degrade(max(own, self.degradation(now)))

    def react(self, live: Sequence[Handle], stepped: Sequence[Handle], cycle: Cycle, now: float) -> None:
        """To one cycle of the `stepped` streams. `live` has them all, the oldest first."""
        shed = self._escalate(live, stepped, cycle, now)
        if self.degradation(now) >= Degradation.NO_DRAFTS:
            for handle in live:
                if now - handle.warned_at >= WARNING_SECONDS:
                    handle.warned_at = now
                    handle.deliver([Notice(code="degraded", message=DEGRADED)])
        for handle in shed:
            log.warning("A stream was shed, since the machine can't keep up")
            handle.fail(Overloaded(SHED))

    def _escalate(self, live: Sequence[Handle], stepped: Sequence[Handle], cycle: Cycle, now: float) -> list[Handle]:
        """Gives the streams to shed."""
        lasting_load = self._lasting_load(cycle)
        latest = median(handle.delay for handle in stepped)
        self._delay = latest + (self._delay - latest) * math.exp((self._observed_at - now) / SMOOTHING_SECONDS)
        self._observed_at = now
        if self._delay < CALM_DELAY:
            return []

        before = self._level_at(now - cycle.duration)
        if before <= Degradation.LONGER_STEPS:
            self._patient_until = now + DEGRADED_SECONDS
        is_strained = self._delay > STRAINED_DELAY and bool(self._overfull)
        is_late = min(self._delay, latest) > LATE_DELAY
        needed = before + is_strained + is_late
        self._level = min(needed, Degradation.WHOLE_SENTENCES)
        self._calm_since = now

        if latest > HOPELESS_DELAY and len(stepped) == 1 and lasting_load:
            shed = self._newest(live, stepped, kept_share=0, least=0)
        elif lasting_load and needed > Degradation.WHOLE_SENTENCES:
            shed = self._newest(live, stepped, kept_share=1 / lasting_load)
        elif now > self._patient_until and (is_late or self._gauge.load(models_of(live)) > 1):
            # Whole sentences serve a room better than nothing does.
            shed = [each for each in self._newest(live, stepped, kept_share=1) if is_late or not each.in_room]
        else:
            return []
        if shed:
            self._overfull.clear()
            self._patient_until = now + DEGRADED_SECONDS
        return shed

    def _level_at(self, now: float) -> float:
        return max(0, self._level - max(0, now - self._calm_since) / RECOVERY_SECONDS)

    def _lasting_load(self, cycle: Cycle) -> float:
        """0 until the machine has been over full for a while, since one stall is no reason to shed."""
        cycles = self._overfull
        if self._gauge.measured_load(cycle) <= 1:
            cycles.clear()
            return 0
        cycles.append(cycle)
        while _have_lasted(list(cycles)[1:]):
            cycles.popleft()
        return min(map(self._gauge.measured_load, cycles)) if _have_lasted(cycles) else 0

    def _newest(
        self, live: Sequence[Handle], stepped: Sequence[Handle], kept_share: float, least: int = 1
    ) -> list[Handle]:
        """Those without which the stepped streams cost less than that share of what they do. Rooms come last."""
        costs = {handle: self._gauge.load(handle.models) for handle in stepped}
        most = kept_share * sum(costs.values())
        shed = []
        newest_first = live[::-1]
        for handle in sorted(newest_first, key=lambda handle: handle.in_room):
            if len(costs) <= least or sum(costs.values()) < most:
                break
            shed.append(handle)
            costs.pop(handle, None)
        return shed
