import asyncio
from functools import partial

from booth.server.turns import Turns


async def test_the_lowest_rank_goes_first_and_other_work_runs_between_turns():
    turns = Turns(lambda: False)
    done = []

    def work(name):
        done.append(name)
        asyncio.get_running_loop().call_soon(done.append, "other")

    for name, rank in ("flood", 9), ("first", 1), ("second", 1):
        turns.add(partial(work, name), rank)
    await turns.wait(rank=10)
    assert done == ["first", "other", "second", "other", "flood", "other"]


async def test_a_failure_ends_no_other_turn():
    failures = []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: failures.append(context["exception"]))
    turns = Turns(lambda: False)
    turns.add(lambda: 1 / 0, rank=0)
    await turns.wait(rank=1)
    assert [type(failure) for failure in failures] == [ZeroDivisionError]
