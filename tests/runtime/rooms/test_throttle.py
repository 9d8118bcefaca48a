import asyncio
from types import SimpleNamespace

from booth.rooms import throttle
from booth.rooms.throttle import REST, Throttle


async def test_work_runs_one_piece_at_a_time_and_rests_in_proportion(monkeypatch):
    clock = SimpleNamespace(now=0)
    starts = []

    async def sleep(seconds):
        clock.now += max(seconds, 0)

    async def work(seconds):
        async with shared.take():
            starts.append(clock.now)
            await asyncio.sleep(0)
            clock.now += seconds

    monkeypatch.setattr(throttle, "time", SimpleNamespace(monotonic=lambda: clock.now, thread_time=lambda: clock.now))
    monkeypatch.setattr(throttle, "asyncio", SimpleNamespace(Lock=asyncio.Lock, sleep=sleep))
    shared = Throttle()
    await asyncio.gather(work(1), work(2), work(1))
    assert starts == [0, 1 + REST, 3 * (1 + REST)]
