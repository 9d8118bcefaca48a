"""A step as a server runs it: guarded, counted and timed."""

import logging
import math
from collections.abc import Callable, Sequence
from statistics import fmean

from booth.audio.features import FRAME_SECONDS
from booth.errors import BoothError
from booth.jobs import Job
from booth.pipeline.step import Step
from booth.pipeline.stream import Stream
from booth.scheduling import metrics
from booth.scheduling.admission import Cycle
from booth.scheduling.handle import Handle, models_of
from booth.translation.degradation import Degradation

log = logging.getLogger(__name__)


class GuardedStep(Step):
    """A failure ends its own stream, and the others go on."""

    def __init__(self, handles: Sequence[Handle], start: Callable[[Job], None], clock: Callable[[], float]) -> None:
        self.deadline = math.inf
        self._handles = {handle.stream: handle for handle in handles}
        self._start = start
        super().__init__(list(self._handles), clock)

    def run(self) -> None:
        for stream, handle in self._handles.items():
            if not handle.is_live:
                stream.degrade(Degradation.NONE)
        metrics.BATCH.observe(len(self._handles))
        with metrics.STEP.time():
            super().run()
        self.on_events()

    def run_timed(self, began: float) -> Cycle:
        """The time since `began` that no model took, as for voice detection, is shared among the models."""
        handles = list(self._handles.values())
        models = models_of(handles)
        backlogs = [handle.stream.backlog for handle in handles]
        self.run()
        seconds = self._clock() - began

        advances = []
        for handle, backlog in zip(handles, backlogs, strict=True):
            advances.append(max(0, backlog - handle.stream.backlog) * FRAME_SECONDS)
            handle.note_step(seconds, advances[-1])
        scale = seconds / (sum(self.model_seconds.values()) or 1)
        return Cycle(models, {model: spent * scale for model, spent in self.model_seconds.items()}, fmean(advances))

    def is_overdue(self) -> bool:
        return self._clock() > self.deadline

    def on_events(self) -> None:
        for stream, handle in self._handles.items():
            with self.guarded(stream):
                handle.hand_over()

    def on_time(self, part: str, seconds: float) -> None:
        metrics.STAGE.labels(part).inc(max(seconds, 0))

    def on_failure(self, stream: Stream, error: Exception) -> None:
        if not isinstance(error, BoothError):
            log.error("A stream failed", exc_info=error)
        self._handles[stream].fail(error)

    def start_in_background(self, job: Job) -> None:
        self._start(job)
