"""One step of many streams, with each model run on all their jobs at once."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from booth.inference.timing import stopwatch
from booth.jobs import Job, Runner, run_apart, run_batch
from booth.pipeline.stream import Stream, Task

log = logging.getLogger(__name__)


class Step:
    """Gives each stage that is due one turn, depth by depth. A subclass may deal with failures and background jobs."""

    def __init__(self, streams: Sequence[Stream], clock: Callable[[], float] = time.perf_counter) -> None:
        self.model_seconds: dict[str, float] = defaultdict(float)
        self._streams = streams
        self._clock = clock
        self._failures: list[Exception] = []

    def run(self) -> None:
        depth = 0
        while any(stage.depth >= depth for stream in self._open() for stage in stream.stages):
            if tasks := self._tasks(depth):
                waiting = self._proceed(tasks)
                while waiting:
                    waiting = self._proceed(self._run_jobs(waiting))
                    if self.is_overdue():
                        waiting = [task for task in waiting if not task.can_wait]
                self.on_events()  # so that words go out before the next model runs
            depth += 1
        for stream in self._open():
            with self.guarded(stream):
                stream.end_step()
        if self._failures:
            raise self._failures[0]

    def is_overdue(self) -> bool:
        """Whether further jobs, such as a translation's retries, should join the next step's batches."""
        return False

    def on_events(self) -> None:
        pass

    def on_time(self, part: str, seconds: float) -> None:
        pass

    def on_failure(self, stream: Stream, error: Exception) -> None:
        """Closes the stream. The error is raised once the others have had their turn."""
        stream.close()
        self._failures.append(error)

    def start_in_background(self, job: Job) -> None:
        run_apart([job])

    @contextmanager
    def guarded(self, stream: Stream) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.on_failure(stream, error)

    @contextmanager
    def timed(self, name: str, streams: Sequence[Stream]) -> Iterator[None]:
        """Shares the time among the streams. What a model doesn't count under a name of its own goes to `name`."""
        stopwatch.reset()
        started = self._clock()
        yield
        stopwatch.parts[name] += self._clock() - started - sum(stopwatch.parts.values())
        for part, seconds in stopwatch.parts.items():
            self.on_time(part, seconds)
            for stream in streams:
                stream.stage_seconds[part] = stream.stage_seconds.get(part, 0) + seconds / len(streams)
        for stream in streams:
            stream.graph_seconds += stopwatch.in_graphs / len(streams)

    @contextmanager
    def _working_on(self, tasks: Sequence[Task]) -> Iterator[None]:
        started = self._clock()
        with self.timed(tasks[0].stage.name, [task.stream for task in tasks]):
            yield
        seconds = (self._clock() - started) / len(tasks)
        for task in tasks:
            if task.stage.model:
                self.model_seconds[task.stage.model] += seconds

    def _open(self) -> list[Stream]:
        return [stream for stream in self._streams if not stream.done]

    def _tasks(self, depth: int) -> list[Task]:
        tasks = []
        for stream in self._open():
            with self.guarded(stream):
                tasks += stream.tasks(depth)
        return tasks

    def _proceed(self, tasks: list[Task]) -> list[Task]:
        """Runs each task as far as its next jobs, and gives those that have any."""
        for task in tasks:
            if task.is_ready and not task.stream.done:  # else its jobs are left from the last step
                with self.guarded(task.stream), self._working_on([task]):
                    task.stream.proceed(task)
        return [task for task in tasks if task.jobs and not task.stream.done]

    def _run_jobs(self, waiting: list[Task]) -> list[Task]:
        """Gives the tasks that can then go on."""
        batches: dict[Runner, dict[Task, list[Job]]] = defaultdict(lambda: defaultdict(list))
        for task in waiting:
            for job in task.jobs:
                if job.blocks:
                    self.start_in_background(job)
                else:
                    batches[job.runner][task].append(job)
        for batch in batches.values():
            with self._working_on(list(batch)):
                _run_isolating(list(batch.values()))
        return [task for task in waiting if task.is_ready]


def _run_isolating(parts: list[list[Job]]) -> None:
    """Where a batch fails, each part runs alone, so that only those at fault fail."""
    if len(parts) > 1:
        try:
            run_batch([job for part in parts for job in part])
            return
        except Exception:
            log.warning("A batch failed, and its %d parts are run one by one", len(parts), exc_info=True)
    for part in parts:
        run_apart(part)
