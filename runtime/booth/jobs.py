"""Jobs for models, and the plans that ask for them.

A plan is a generator that pauses wherever it needs a model, and goes on with the result:

    decoded = yield from batched(decoder.decode, request)

Whoever drives several plans can therefore run their jobs as one batch, and the plans know nothing of each other.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Never, cast

Runner = Callable[[Sequence[Never]], Sequence[object]]

_urgent_work: ContextVar[Callable[[], None] | None] = ContextVar("urgent_work", default=None)


@dataclass(eq=False)
class Job:
    """One request to a model. Jobs with the same `runner` share a batch, unless they block."""

    runner: Runner
    request: object
    blocks: bool = False
    result: object = None
    error: Exception | None = None
    is_done: bool = False


type Plan[Result] = Generator[Sequence[Job], None, Result]


def batched[Request, Result](runner: Callable[[Sequence[Request]], Sequence[Result]], request: Request) -> Plan[Result]:
    """The result for one request. After a failed batch it is run again, so a runner must give the same then."""
    return cast(Result, (yield from _result_of(Job(runner, request))))


def in_background[Result](call: Callable[[], Result]) -> Plan[Result]:
    """The result of a call that blocks, such as loading a model or asking a server. It must not touch a stream."""
    return cast(Result, (yield from _result_of(Job(lambda _: [call()], None, blocks=True))))


def at_once[Result](result: Result) -> Plan[Result]:
    """A plan that needs no model."""
    yield from ()
    return result


def together[Result](plans: Iterable[Plan[Result]]) -> Plan[list[Result]]:
    """The results of several plans, which share their batches."""
    going = dict(enumerate(plans))
    results: dict[int, Result] = {}
    while going:
        jobs: list[Job] = []
        for index, plan in list(going.items()):
            try:
                jobs += next(plan)
            except StopIteration as stop:
                results[index] = stop.value
                del going[index]
        if jobs:
            yield jobs
    return [results[index] for index in sorted(results)]


def complete[Result](plan: Plan[Result]) -> Result:
    """Runs a plan to its end, on this thread."""
    while True:
        try:
            jobs = next(plan)
        except StopIteration as stop:
            return cast(Result, stop.value)
        batches: dict[Runner, list[Job]] = defaultdict(list)
        for job in jobs:
            batches[job.runner].append(job)
        for batch in batches.values():
            run_apart(batch)


def run_batch(jobs: Sequence[Job]) -> None:
    """Runs jobs that have the same runner. If it fails, they are as they were."""
    results = jobs[0].runner(cast(Sequence[Never], [job.request for job in jobs]))
    for job, result in list(zip(jobs, results, strict=True)):
        job.result = result
        job.is_done = True


def run_apart(jobs: Sequence[Job]) -> None:
    """As `run_batch`, for one plan's jobs. A failure is raised in that plan."""
    try:
        run_batch(jobs)
    except Exception as error:
        for job in jobs:
            job.error = error
            job.is_done = True


@contextmanager
def giving_way_to(urgent_work: Callable[[], None] | None) -> Iterator[None]:
    """Long jobs on this thread run it wherever they `give_way`."""
    token = _urgent_work.set(urgent_work)
    try:
        yield
    finally:
        _urgent_work.reset(token)


def give_way() -> None:
    """For a runner that can be called again at this point, without harm to the batch that it is in."""
    if urgent_work := _urgent_work.get():
        with giving_way_to(None):
            urgent_work()


def _result_of(job: Job) -> Plan[object]:
    yield [job]
    if job.error:
        raise job.error
    return job.result
