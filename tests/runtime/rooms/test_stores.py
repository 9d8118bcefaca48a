"""One contract, for SQLite and for a real Redis."""

import asyncio
import shutil
from contextlib import AsyncExitStack, suppress

import pytest

from booth.errors import Replaced, Unavailable, UnknownRoom
from booth.rooms import redis, sqlite
from booth.rooms.redis import RedisStore
from booth.rooms.room import Room, Speaker
from booth.rooms.sqlite import SqliteStore
from booth_bench.servers import free_port
from tests.programs import redis_server


def text(commit, draft="maybe"):
    return {"type": "text", "language": "en", "segment": 0, "commit": commit, "draft": draft, "final": False}


def commits(messages):
    return [message["commit"] for message in messages if message["type"] == "text"]


async def publish_once_loaded(store, room_id, messages):
    """Redis takes connections before it has read its data."""
    while True:
        with suppress(Unavailable):
            return await store.publish(room_id, messages)


@pytest.fixture(params=["sqlite", pytest.param("redis", marks=pytest.mark.heavy)])
async def reopen(request, tmp_path):
    """Stops the last store and gives another on the same data, as a restarted server would have."""
    url = request.param == "redis" and request.getfixturevalue("redis_url")
    opened = []

    async def open_store():
        if opened:
            await opened.pop().close()
        opened.append(RedisStore(url) if url else SqliteStore(tmp_path / "rooms.sqlite"))
        await opened[0].open()
        return opened[0]

    yield open_store
    await opened[0].close()


@pytest.fixture
async def store(reopen):
    return await reopen()


@pytest.fixture
async def room(store):
    await store.create(room := Room(title="Ünï '; --", created=0))
    return room


async def test_the_log_keeps_commits_in_order_and_no_draft(store, room, reopen):
    seqs = await store.publish(
        room.id, [text("a"), text(""), text("b"), {"type": "hide", "segment": 0}, text("c"), text("")]
    )
    assert seqs == sorted(set(seqs))
    await store.set_note(room.id, "name", "value")
    later = await reopen()
    assert await later.get(room.id) == room in await later.rooms()
    assert (await later.note(room.id, "name"), await later.note(room.id, "other")) == ("value", None)
    assert (await later.read(room.id, 0, 99))[0] == text("a", draft="") | {"seq": seqs[0]}
    assert commits(await later.read(room.id, seqs[0], 2)) == ["b"]
    assert commits(await later.tail(room.id, 3)) == ["b", "c"]
    assert (await later.publish(room.id, [text("d")]))[0] > seqs[-1]


async def test_pages_lead_through_the_whole_log_and_then_stand_still(store, room):
    seqs = await store.publish(room.id, [text(f'"{number}" \\ ü}}') for number in range(5)])
    first = await store.page(room.id, 0, 3)
    second = await store.page(room.id, first.last_seq, 3)
    assert [each["seq"] for each in first.messages() + second.messages()] == seqs
    assert commits(second.messages()) == ['"3" \\ ü}', '"4" \\ ü}']
    assert await store.page(room.id, second.last_seq, 3) == ("[]", seqs[-1])


async def test_followers_get_messages_in_order_once_they_are_logged(store, room):
    await store.publish(room.id, [text("before")])
    async with store.follow(room.id) as batches:
        await asyncio.gather(*(store.publish(room.id, [text(str(number)), text("")]) for number in range(20)))
        received = []
        while len(received) < 40:
            received += await anext(batches)
    assert [each["seq"] for each in received] == sorted({each["seq"] for each in received})
    assert [commit for commit in commits(received) if commit] == commits(await store.tail(room.id, 20))


async def test_changes_are_atomic_and_fence_out_the_last_speaker(store, room):
    await asyncio.gather(
        *(store.change(room.id, lambda room, code=code: room.add_languages([code])) for code in "abcdef")
    )
    assert sorted((await store.get(room.id)).languages) == list("abcdef")
    for token in "old", "new":
        with pytest.raises(Replaced):
            await store.publish(room.id, [text("early")], token)
        speaker = Speaker(stream_id="s", token=token, source="en", first_segment=0, seconds=0)
        await store.change(room.id, lambda room, speaker=speaker: setattr(room, "speaker", speaker))
        await store.publish(room.id, [text(token)], token)
    with pytest.raises(Replaced):
        await store.publish(room.id, [text("late")], "old")
    assert commits(await store.read(room.id, 0, 9)) == ["old", "new"]


async def test_deleting_leaves_nothing_and_tells_the_followers(store, room, tmp_path):
    await store.publish(room.id, [text("confidential")])
    async with store.follow(room.id) as batches:
        await store.delete(room.id)
        assert (await anext(batches))[-1]["type"] == "changed"
    assert await store.read(room.id, 0, 9) == []
    assert not any(b"confidential" in path.read_bytes() for path in tmp_path.iterdir())
    for call in (
        store.get(room.id),
        store.publish(room.id, [text("a")]),
        store.delete(room.id),
        store.change(room.id, print),
    ):
        with pytest.raises(UnknownRoom):
            await call


async def test_a_redis_follower_that_fell_behind_still_gets_every_commit(redis_url, monkeypatch):
    monkeypatch.setattr(redis, "LIVE_MESSAGES", 1)
    one, two = RedisStore(redis_url), RedisStore(redis_url)
    await one.create(room := Room())
    async with two.follow(room.id) as batches:
        await one.publish(room.id, [text(str(number)) for number in range(500)])
        assert commits(await anext(batches)) == list(map(str, range(500)))
    await one.audience(room.id, {"fr": 2})
    assert await two.audience(room.id, {"fr": 1, "de": 1}) == {"fr": 3, "de": 1}
    await asyncio.gather(one.close(), two.close())


async def test_a_redis_follower_catches_up_a_page_at_a_time(redis_url, monkeypatch):
    monkeypatch.setattr(redis, "LIVE_MESSAGES", 1)
    monkeypatch.setattr(redis, "PAGE_MESSAGES", 50)
    store = RedisStore(redis_url)
    room = Room()
    await store.create(room)
    async with store.follow(room.id) as batches, asyncio.timeout(5):
        await store.publish(room.id, [text(str(number)) for number in range(500)])
        received = await anext(batches)
        assert (len(commits(received)), received[-1]["type"]) == (50, "changed")
        while len(commits(received)) < 500:
            received += await anext(batches)
    assert commits(received) == list(map(str, range(500)))
    await store.close()


@pytest.mark.heavy
async def test_after_redis_lost_its_last_writes_a_follower_gets_what_follows(tmp_path):
    port = free_port()
    room = Room()
    store = RedisStore(f"redis://127.0.0.1:{port}")
    async with AsyncExitStack() as stack, asyncio.timeout(30):
        stack.push_async_callback(store.close)
        (tmp_path / "first").mkdir()
        with redis_server(tmp_path / "first", port):
            await store.create(room)
            await store.publish(room.id, [text("kept")])
            shutil.copytree(tmp_path / "first", tmp_path / "second")  # what a power cut leaves
            batches = await stack.enter_async_context(store.follow(room.id))
            lost = await store.publish(room.id, [text("lost")] * 5)
            assert commits(await anext(batches)) == ["lost"] * 5
        with redis_server(tmp_path / "second", port):
            following = RedisStore(f"redis://127.0.0.1:{port}")  # as on a server that never saw the lost ones
            stack.push_async_callback(following.close)
            seqs = await publish_once_loaded(following, room.id, [text("next")])
            received = []
            while not commits(received):
                received += await anext(batches)
            assert [each["type"] for each in received][-2:] == ["changed", "text"]  # the record may be older too
            assert commits(received) == commits(await following.read(room.id, lost[-1], 9)) == ["next"]
            assert commits(await following.read(room.id, 0, 9)) == ["kept", "next"]
            assert seqs[0] > lost[-1]


async def test_an_sqlite_follower_that_falls_behind_is_told_before_any_gap(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "MAX_WAITING_BATCHES", 3)
    store = SqliteStore(tmp_path / "rooms.sqlite")
    room = Room()
    await store.open()
    await store.create(room)
    async with store.follow(room.id) as slow, store.follow(room.id) as quick, asyncio.timeout(5):
        received = []
        for letter in "abcdefgh":
            await store.publish(room.id, [text(letter)])
            assert commits(await anext(quick)) == [letter]
            if letter >= "f":
                received += await anext(slow)
        assert commits(received) == list("abc")
        with pytest.raises(Unavailable):
            await anext(slow)
    assert commits(await store.read(room.id, received[-1]["seq"], 9)) == list("defgh")
    await store.close()
