"""Rooms' speakers: taking the floor, handing it over, and coming back after a drop or a restart.

A speaker's state is in the room's record and log, so any server can take it up. A token fences out the one that had it.
"""

import asyncio
import json
import secrets
import time
from contextlib import suppress
from functools import partial
from weakref import WeakValueDictionary

from booth.errors import BoothError, ModelUnavailable, Replaced, RoomClosed
from booth.glossary import Glossary
from booth.languages import AUTO, ENGLISH, choose_language
from booth.pipeline.stream import Past
from booth.protocol import Event, Language, Notice, Resume, Start, Text, recent_commits
from booth.rooms.coverage import NO_ROUTE, Missing
from booth.rooms.downloads import read_glossary_note
from booth.rooms.registry import RoomRegistry
from booth.rooms.room import Room, Speaker, texts
from booth.sessions.registry import PARKED_SECONDS, SessionRegistry
from booth.sessions.session import Session, State

TAIL_MESSAGES = 600  # for each language: more than the last segments take
HANDOVER_SECONDS = 1.0  # between one speaker's last word and the next one's time


class SpeakerFloor:
    """The right to speak in each room, which one session holds at a time."""

    def __init__(self, rooms: RoomRegistry, sessions: SessionRegistry) -> None:
        self._rooms = rooms
        self._store = rooms.store
        self._sessions = sessions
        self._speakers: dict[str, tuple[Session, str]] = {}  # with their tokens, by room
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._warned: set[str] = set()
        self._failed: dict[str, list[str]] = {}  # languages whose models did not load, by token
        self._tasks: set[asyncio.Task[None]] = set()

    async def enter(self, start: Start) -> Session:
        room_id = str(start.room)
        routes = self._sessions.interpreter.routes
        async with self._locks.setdefault(room_id, asyncio.Lock()):
            if (room := await self._store.get(room_id)).closed:
                raise RoomClosed
            if start.resume:
                return await self._resume(room, start, start.resume)
            source = routes.spoken(start.source)
            offered = {*self._rooms.coverage.offered(room), *routes.targets(source), source}
            targets = [choose_language(code, offered, "This room can't be given") for code in start.targets]
            await asyncio.to_thread(Glossary, start.glossary)  # a bad one must not stop the last speaker
            is_handover = bool(room.speaker and room.speaker.is_active)
            was_here = await self._dismiss(room_id, gently=True)
            await self._finish_last_sentence(await self._store.get(room_id))
            events = await self._tail(room)
            speaker = Speaker(
                stream_id=secrets.token_hex(16),
                token=secrets.token_hex(8),
                source=source,
                first_segment=max((event.segment + 1 for event in events), default=0),
                seconds=max((event.end + HANDOVER_SECONDS for event in events), default=0),
            )
            return await self._speak(room, start, speaker, targets, was_here or is_handover)

    async def keep_alive(self) -> None:
        """Shows that our speakers are alive, and finishes for those that no server has heard from."""
        for room in await self._store.rooms():
            speaker = room.speaker
            ours = self._speakers.get(room.id)
            silence = time.time() - speaker.seen if speaker and speaker.is_active else 0
            with suppress(BoothError):
                if ours and silence > PARKED_SECONDS / 4:
                    await self._mark(room.id, ours[1], seen=time.time())
                elif not ours and silence > PARKED_SECONDS:
                    async with self._locks.setdefault(room.id, asyncio.Lock()):
                        if (room := await self._store.get(room.id)).speaker == speaker:
                            await self._finish_last_sentence(room)

    async def close(self) -> None:
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _resume(self, room: Room, start: Start, resume: Resume) -> Session:
        if not room.speaker or room.speaker.stream_id != resume.stream_id:
            raise Replaced
        session, token = self._speakers.get(room.id, (None, ""))
        if session and room.is_held_by(token) and session.can_resume(start, resume):
            session.resume(resume)
            return session
        was_here = await self._dismiss(room.id, gently=False)
        renewed = {"token": secrets.token_hex(8), "is_active": True, "seen": time.time()}
        speaker = room.speaker.model_copy(update=renewed)
        return await self._speak(room, start, speaker, [], was_here)

    async def _dismiss(self, room_id: str, gently: bool) -> bool:
        if not (ours := self._speakers.get(room_id)):
            return False
        session, token = ours
        if gently:
            session.end(Replaced())
            await session.finished()
            await self._mark(room_id, token, is_active=False, is_finished=True)
        self._sessions.forget(session)
        await session.released()
        return True

    async def _finish_last_sentence(self, room: Room) -> None:
        """For a speaker who vanished: closes the open sentence, and translates what was committed."""
        if not room.speaker or room.speaker.is_finished:
            return
        speaker = room.speaker.model_copy(update={"token": secrets.token_hex(8), "is_active": False})
        room = await self._claim(room, speaker, [])
        if speaker.source != AUTO:
            glossary = await read_glossary_note(self._store, room.id, speaker.source)
            start = Start(source=speaker.source, room=room.id, glossary=glossary)
            start.targets = room.languages  # unvalidated, since a room may have more than a client may ask for
            past = Past(await self._own_events(room, speaker), speaker.first_segment, seconds=speaker.seconds)
            relay = partial(self._publish, room.id, speaker.token, start)
            session = await self._sessions.open_recording(start, past, relay)
            session.end()
            await session.finished()
            self._sessions.forget(session)
            self._forget(speaker.token)
        await self._mark(room.id, speaker.token, is_finished=True)

    async def _speak(self, room: Room, start: Start, speaker: Speaker, targets: list[str], takes_over: bool) -> Session:
        speaker.is_finished = False
        speaker.failed_languages = []  # a new session tries them again
        room = await self._claim(room, speaker, targets)  # first, so that the log stands still while it is read
        start = start.model_copy(update={"source": speaker.source, "targets": room.languages})
        resume = start.resume
        events = await self._own_events(room, speaker)
        past = Past(events, speaker.first_segment, samples=resume.samples if resume else 0, seconds=speaker.seconds)
        missed = texts(await self._store.read(room.id, resume.after, 100_000)) if resume else []
        await self._keep_glossary(room.id, speaker.source, start)
        relay = partial(self._publish, room.id, speaker.token, start)
        try:
            session = await self._sessions.open(start, past, relay, takes_over, speaker.stream_id)
        except BoothError:
            await self._mark(room.id, speaker.token, is_active=False)
            raise
        session.replay([event for event in missed if event.segment >= speaker.first_segment])
        self._speakers[room.id] = session, speaker.token
        task = asyncio.create_task(self._attend(room, session, speaker.token))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return session

    async def _claim(self, seen: Room, speaker: Speaker, targets: list[str]) -> Room:
        def claim(room: Room) -> None:
            room.speaker = speaker
            room.add_languages([*self._spoken_languages(speaker.source), *targets])

        return await self._store.change(seen.id, claim)

    def _spoken_languages(self, source: str) -> list[str]:
        """English is always written where it can be, since a language that joins later is translated from it."""
        if source == AUTO:
            return []
        return [source, *([ENGLISH] if self._sessions.interpreter.routes.route(source, ENGLISH) else [])]

    async def _attend(self, room: Room, session: Session, token: str) -> None:
        """Follows the room's record for as long as the session lasts."""
        languages = room.languages
        is_current = False  # the fanout may not yet have heard of this speaker
        told: list[Missing] = []

        def warn(news: Room) -> None:
            """The stream itself warns of a model that did not load."""
            unrouted = [each for each in self._rooms.coverage.missing(news) if each.code == NO_ROUTE]
            for missing in unrouted:
                if missing not in told:
                    session.outbox.put(Notice(code=missing.code, message=missing.message))
            told[:] = unrouted

        def watch(news: Room | BoothError) -> None:
            nonlocal languages, is_current
            if isinstance(news, BoothError):
                session.close(news)
            elif not news.is_held_by(token) and is_current:
                session.close(Replaced())
            elif news.closed:
                session.end(RoomClosed())
            elif news.is_held_by(token):
                is_current = True
                warn(news)
                if news.languages != languages:
                    languages = news.languages
                    session.retarget(languages)

        try:
            warn(room)
            async with self._rooms.visit(room.id) as fanout:
                fanout.watchers.add(watch)
                try:
                    watch(fanout.room)
                    await session.finished()
                finally:
                    fanout.watchers.discard(watch)
            if session.state is State.FLUSHED:
                await self._mark(room.id, token, is_active=False, is_finished=True)
        except BoothError as error:
            session.close(error)
        finally:
            self._forget(token)
            if self._speakers.get(room.id) == (session, token):
                del self._speakers[room.id]

    def _forget(self, token: str) -> None:
        self._warned.discard(token)
        self._failed.pop(token, None)

    async def _mark(self, room_id: str, token: str, **fields: object) -> None:
        def mark(room: Room) -> None:
            if room.speaker and room.is_held_by(token):
                room.speaker = room.speaker.model_copy(update=fields)
                room.add_languages(self._spoken_languages(room.speaker.source) if "source" in fields else [])

        await self._store.change(room_id, mark)

    async def _keep_glossary(self, room_id: str, source: str, start: Start) -> None:
        if start.glossary and source != AUTO:
            await self._store.set_note(room_id, f"glossary {source}", json.dumps(start.glossary))

    async def _tail(self, room: Room) -> list[Text]:
        return recent_commits(texts(await self._store.tail(room.id, TAIL_MESSAGES * (len(room.languages) + 1))))

    async def _own_events(self, room: Room, speaker: Speaker) -> list[Text]:
        return [event for event in await self._tail(room) if event.segment >= speaker.first_segment]

    async def _publish(self, room_id: str, token: str, start: Start, events: list[Event]) -> list[Event]:
        """Text is in the log, under the room's numbers, before anyone gets it or an `ack` for its audio."""
        for event in events:
            if isinstance(event, Language):
                await self._mark(room_id, token, source=event.language)
                await self._keep_glossary(room_id, event.language, start)
        if own := [event for event in events if isinstance(event, Text)]:
            messages = [event.model_dump(exclude={"seq"}) | {"sent_at": round(time.time(), 4)} for event in own]
            for event, seq in zip(own, await self._store.publish(room_id, messages, token), strict=True):
                event.seq = seq
        await self._track_failures(room_id, token, events)
        if not (fault := self._store.fault):
            self._warned.discard(token)
        elif token not in self._warned:
            self._warned.add(token)
            return [Notice(code="not_saved", message=fault), *events]
        return events

    async def _track_failures(self, room_id: str, token: str, events: list[Event]) -> None:
        """A language counts as failed from the stream's warning until it has text."""
        known = self._failed.get(token, [])
        failed = known
        if any(isinstance(event, Notice) and event.code == ModelUnavailable.code for event in events):
            failed = self._rooms.coverage.unloaded(await self._store.get(room_id))
        written = {event.language for event in events if isinstance(event, Text)}
        failed = [code for code in failed if code not in written]
        if failed != known:
            self._failed[token] = failed
            await self._mark(room_id, token, failed_languages=failed)
