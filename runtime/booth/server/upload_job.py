"""An uploaded file on its way through a session, to the text that OpenAI's routes give."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass

import numpy as np

from booth.arrays import Floats
from booth.audio.features import SAMPLE_RATE
from booth.audio.files import AudioFile, Upload
from booth.errors import BoothError, TooLarge
from booth.languages import AUTO
from booth.protocol import EVERY_LANGUAGE, Done, Error, Start, Text
from booth.server.openai_formats import Fields, listed_languages, reply, server_event
from booth.server.service import Service
from booth.server.settings import MAX_UPLOAD_SECONDS
from booth.sessions.session import Session, State
from booth.text.controls import without_controls
from booth.text.segments import Segment, add_commit

PIECE_SAMPLES = 5 * SAMPLE_RATE
TOO_LONG = f"An upload may last {MAX_UPLOAD_SECONDS // 3600} hours at most"


@dataclass(frozen=True)
class UploadJob:
    """A transcription, or with a `target` a translation. Read either its `events` or its `result`."""

    session: Session
    audio: AudioFile
    fields: Fields
    target: str | None

    @classmethod
    async def start(
        cls, service: Service, upload: Upload, fields: Fields, target: str | None, held: AsyncExitStack
    ) -> UploadJob:
        """It works until it is done, or `held` is closed."""
        source = _source(service, fields)
        audio = await asyncio.to_thread(AudioFile, upload, language=source)
        if (audio.seconds or 0) > MAX_UPLOAD_SECONDS:
            raise TooLarge(TOO_LONG)
        await service.loaded.wait()
        glossary = {EVERY_LANGUAGE: dict.fromkeys(fields.keywords)}
        opening = Start(source=source, targets=[target] if target else [], glossary=glossary)
        session = await service.sessions.open_recording(opening)
        held.callback(service.sessions.forget, session)
        held.push_async_callback(_stop, session, asyncio.create_task(_play(audio, session)))
        return cls(session, audio, fields, target)

    async def events(self) -> AsyncIterator[str]:
        text = ""
        async for commit in self._commits():
            delta = without_controls(commit.commit)
            text += delta
            yield server_event({"type": "transcript.text.delta", "delta": delta})
        if isinstance(self.session.last, Error):
            yield server_event({"error": self.session.last.model_dump()})
        else:
            languages = listed_languages(self.session.source)
            yield server_event({"type": "transcript.text.done", "text": text, "languages": languages})

    async def result(self) -> str | Error:
        segments: list[Segment] = []
        async for commit in self._commits():
            add_commit(segments, self.audio.timeline.retime(commit))
        last = self.session.last
        if not isinstance(last, Done):
            return last or Error.of(BoothError())
        seconds = self.audio.timeline.clock_time(last.stats.audio_seconds)
        return await asyncio.to_thread(reply, segments, self.fields, self._language, seconds, bool(self.target))

    @property
    def _language(self) -> str:
        return self.target or self.session.source

    def _commits(self) -> AsyncIterator[Text]:
        return (commit async for commit in self.session.commits() if commit.language == self._language)


def _source(service: Service, fields: Fields) -> str:
    """Several possible languages are left to detection."""
    if fields.language:
        return fields.language
    routes = service.interpreter.routes
    possible = list(dict.fromkeys(routes.spoken(language) for language in fields.languages if language))
    if len(possible) > 1 and routes.can_detect:
        return AUTO
    return possible[0] if possible else service.default_source


def _piece(audio: Iterator[Floats]) -> Floats:
    pieces = [np.zeros(0, np.float32)]
    count = 0
    while count < PIECE_SAMPLES and (samples := next(audio, None)) is not None:
        pieces.append(samples)
        count += len(samples)
    return np.concatenate(pieces)


async def _play(file: AudioFile, session: Session) -> None:
    audio = iter(file)
    count = 0
    try:
        while session.state is State.OPEN and len(samples := await asyncio.to_thread(_piece, audio)):
            count += len(samples)
            if count > MAX_UPLOAD_SECONDS * SAMPLE_RATE:
                raise TooLarge(TOO_LONG)
            await session.command(samples)
        session.end()
    except BoothError as error:
        session.end(error)
    except Exception:  # or the request would wait for ever, and keep its place
        session.close(BoothError("The file could not be decoded. The server's log has the cause."))
        raise


async def _stop(session: Session, playing: asyncio.Task[None]) -> None:
    """Waits, since a thread may be reading the upload."""
    session.close()
    await playing
