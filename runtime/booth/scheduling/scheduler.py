"""The one thread that runs the models and changes the streams. It batches what is due, and makes no work wait."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial

from booth.jobs import Job, giving_way_to, run_apart
from booth.pipeline.stream import Stream
from booth.scheduling.admission import LoadGauge
from booth.scheduling.handle import Command, Deliver, Handle, models_of
from booth.scheduling.overload import OverloadControl
from booth.scheduling.pacing import Pacing, Priority
from booth.scheduling.step import GuardedStep
from booth.translation.degradation import Degradation

SPARE_LOAD = 0.6  # below it, other work gets a turn while live streams are due
SPARE_BACKLOG_FRAMES = 8
BACKGROUND_THREADS = 32
RETRY_SECONDS = 0.5  # into a step, after which retries wait for the next
FAILURE_PAUSE_SECONDS = 0.1  # so that a lasting fault doesn't spin


log = logging.getLogger(__name__)


class Scheduler:
    """Advances a server's streams in cycles. Every method but `cycle` is for other threads."""

    def __init__(
        self,
        follows_load: bool = True,
        fixed_step: bool = False,
        clock: Callable[[], float] = time.perf_counter,
        background: Executor | None = None,
    ) -> None:
        """With `fixed_step` text must not depend on the load, so streams are shed without being degraded."""
        self.follows_load = follows_load
        self.gauge = LoadGauge(fixed_step)
        self.awake = threading.Event()  # set whenever a cycle may have work
        self._overload = OverloadControl(self.gauge)
        self._fixed_step = fixed_step
        self._clock = clock
        self._background = background or ThreadPoolExecutor(BACKGROUND_THREADS, "booth-background")
        self._handles: list[Handle] = []
        self._chores: deque[Callable[[], None]] = deque()
        self._stopping = False
        self._spare_turns = 0
        self._owed_seconds = 0.0  # to live streams, for the last turn that other work had
        self._thread = threading.Thread(target=self._run, name="booth-scheduler", daemon=True)

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def handles(self) -> list[Handle]:
        return [handle for handle in list(self._handles) if not (handle.abandoned or handle.stream.done)]

    @property
    def live(self) -> list[Handle]:
        return [handle for handle in self.handles if handle.is_live]

    @property
    def degradation(self) -> Degradation:
        return self._overload.degradation(self._clock())

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self.awake.set()
        self._thread.join()
        self._background.shutdown(wait=False, cancel_futures=True)

    def count(self, is_live: bool) -> int:
        return sum(handle.is_live == is_live for handle in self.handles)

    def load(self) -> float:
        return self.gauge.load(models_of(self.live))

    def admits(self, models: Sequence[str], in_room: bool) -> bool:
        """Whether one more live stream fits. A room's speaker need only fit beside other rooms', since the rest can
        be shed."""
        live = self.live
        rivals = [handle for handle in live if handle.in_room or not in_room]
        if not (self.follows_load and rivals):
            return True
        return self.gauge.load([*models_of(rivals), *models]) <= 1 and not (self.degradation and rivals == live)

    def add(
        self,
        stream: Stream,
        deliver: Deliver,
        priority: Priority = Priority.LIVE,
        head_start: float = 0,
        in_room: bool = False,
    ) -> Handle:
        """From now on, the stream is changed only by the commands that are submitted."""
        handle = Handle(stream, deliver, Pacing(priority, self._clock(), head_start), in_room)
        self._handles.append(handle)
        self.awake.set()
        return handle

    def submit(self, handle: Handle, command: Command) -> None:
        """The caller waits first while the handle is `full`."""
        handle.put(command, self._clock())
        self.awake.set()

    def remove(self, handle: Handle) -> None:
        handle.abandoned = True
        self.awake.set()

    def when_spare[Result](self, chore: Callable[[], Result]) -> Future[Result]:
        """Runs a short piece of work when live streams leave time for it. They go on wherever it gives way."""
        future = Future[Result]()
        self._chores.append(partial(_run_chore, chore, future))
        self.awake.set()
        return future

    def cycle(self) -> None:
        """Takes in the commands that wait, and runs one step or one chore."""
        self.awake.clear()
        began = self._clock()
        self._release_abandoned()
        if not self.live:
            self.gauge.forget_slowdowns()
            self._overload = OverloadControl(self.gauge)
        if (due := self._drain()) or self._chores:
            self.awake.set()
            self._work(due, began)

    def _run(self) -> None:
        while self.awake.wait() and not self._stopping:
            try:
                self.cycle()
            except Exception:
                log.exception("A cycle of the scheduler failed")
                time.sleep(FAILURE_PAUSE_SECONDS)
                self.awake.set()

    def _serve_live(self) -> None:
        """In the middle of a chore."""
        began = self._clock()
        self._release_abandoned()
        if live := [handle for handle in self._drain() if handle.is_live]:
            self._step_live(live, began)

    def _release_abandoned(self) -> None:
        for handle in list(self._handles):
            if handle.abandoned:
                self._handles.remove(handle)
                handle.stream.close()
                handle.released.set_result(None)

    def _drain(self) -> list[Handle]:
        """Gives the streams that are then due."""
        due = []
        handles = self.handles
        step = self._step(handles)
        for handle in handles:
            with step.guarded(handle.stream):
                if handle.can_drain:
                    with step.timed("audio", [handle.stream]):
                        handle.drain()
                if handle.stream.is_due():
                    due.append(handle)
        return due

    def _work(self, due: list[Handle], began: float) -> None:
        live = [handle for handle in due if handle.is_live]
        others = [handle for handle in due if handle not in live]
        if live and not ((others or self._chores) and self._has_time_to_spare(live)):
            self._step_live(live, began)
            return
        started = self._clock()
        self._spare_turns += 1
        if self._chores and (self._spare_turns % 2 or not others):
            with giving_way_to(self._serve_live):
                self._chores.popleft()()
        else:  # one at a time beside live streams, which must wait for the step
            self._step([others[self._spare_turns // 2 % len(others)]] if self.load() else others).run()
        self._owed_seconds = (self._clock() - started) * self.load() / (1 - SPARE_LOAD)

    def _has_time_to_spare(self, live: list[Handle]) -> bool:
        is_current = all(handle.stream.backlog <= SPARE_BACKLOG_FRAMES for handle in live)
        return is_current and self._owed_seconds <= 0 and self.load() < SPARE_LOAD

    def _step_live(self, handles: list[Handle], began: float) -> None:
        is_typical = not any(stage.uses_spare_time for handle in handles for stage in handle.stream.stages)
        step = self._step(handles)
        if not self._fixed_step:
            self._overload.degrade(handles, began)
            step.deadline = began + RETRY_SECONDS
        cycle = step.run_timed(began)
        self._owed_seconds -= self._clock() - began
        if is_typical:
            self.gauge.observe(cycle, is_full=bool(self.degradation))
        if self.follows_load:
            self._overload.react(self.live, handles, cycle, self._clock())

    def _step(self, handles: list[Handle]) -> GuardedStep:
        return GuardedStep(handles, self._start_in_background, self._clock)

    def _start_in_background(self, job: Job) -> None:
        self._background.submit(run_apart, [job]).add_done_callback(lambda _: self.awake.set())


def _run_chore[Result](chore: Callable[[], Result], future: Future[Result]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(chore())
        except Exception as error:
            future.set_exception(error)
