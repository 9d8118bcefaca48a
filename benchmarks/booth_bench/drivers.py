"""Clients that play a recording to a server, and note when each update arrives."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import websockets

from booth.protocol import Done, Latency, Text
from booth.text.sentences import units
from booth.text.sequences import shared_start
from booth_bench.datasets import Recording
from booth_bench.word_logs import RecordingLog, Update, track
from booth_client import ServerError, connect
from booth_client.sources import ENCODING, play

Progress = Callable[[float], None]  # takes the seconds of audio just sent


class Driver(Protocol):
    @property
    def name(self) -> str: ...

    async def __call__(
        self, recording: Recording, source: str, targets: Sequence[str], paced: bool, progress: Progress
    ) -> Playback: ...


@dataclass
class Playback:
    """Kept raw while others still play, since working on it would delay their clocks."""

    recording: Recording
    updates: dict[str, list[Update]]
    stage_seconds: dict[str, float]

    def log(self) -> RecordingLog:
        return RecordingLog(
            name=self.recording.name,
            seconds=self.recording.seconds,
            references=self.recording.references,
            tracks={language: track(updates) for language, updates in self.updates.items()},
            stage_seconds=self.stage_seconds,
        )


@dataclass(frozen=True)
class BoothDriver:
    url: str
    name: str = "Booth"
    latency: Latency = "balanced"

    async def __call__(
        self, recording: Recording, source: str, targets: Sequence[str], paced: bool, progress: Progress
    ) -> Playback:
        async def audio() -> AsyncIterator[bytes]:
            async for piece in play([recording.samples], paced):
                progress(len(piece) / len(recording.samples) * recording.seconds)
                yield piece.tobytes()

        playback = Playback(recording, {language: [] for language in (source, *targets)}, {})
        opening = connect(
            self.url, source=source, targets=targets, encoding=ENCODING, latency=self.latency, retry_seconds=0
        )
        async with opening as stream:
            started = time.monotonic()
            async for event in stream.interpret(audio()):
                if isinstance(event, Text):
                    update = Update(time.monotonic() - started, event.audio_time, event.commit, event.draft)
                    playback.updates[event.language].append(update)
                elif isinstance(event, Done):
                    playback.stage_seconds = event.stats.stage_seconds
        return playback


@dataclass(frozen=True)
class WhisperLiveKitDriver:
    """For a server started with --pcm-input. It sends its whole text each time, but not how far it has heard."""

    url: str
    name: str = "WhisperLiveKit"

    async def __call__(
        self, recording: Recording, source: str, targets: Sequence[str], paced: bool, progress: Progress
    ) -> Playback:
        if targets or not paced:
            raise ServerError("WhisperLiveKit is measured paced, and without translation")

        async def send() -> None:
            # It has no level control, so quiet recordings get the gain that an operator would give them.
            gain = 0.9 * 32767 / max(float(abs(recording.samples).max()), 1e-6)
            async for piece in play([recording.samples]):
                progress(len(piece) / len(recording.samples) * recording.seconds)
                if len(piece):
                    await socket.send((piece * gain).astype("<i2").tobytes())
            await socket.send(b"")

        url = f"{self.url.replace('http', 'ws', 1).rstrip('/').removesuffix('/asr')}/asr?language={source}"
        try:
            async with websockets.connect(url, ping_interval=None, max_size=None) as socket:
                started, sending = time.monotonic(), asyncio.create_task(send())
                try:
                    updates = await self._receive(socket, started, recording.seconds)
                finally:
                    sending.cancel()
                    await asyncio.gather(sending, return_exceptions=True)
        except (OSError, websockets.WebSocketException) as error:
            raise ServerError(f"WhisperLiveKit at {self.url} failed: {error}") from error
        return Playback(recording, {source: updates}, {})

    async def _receive(self, socket: websockets.ClientConnection, started: float, seconds: float) -> list[Update]:
        updates: list[Update] = []
        committed: list[str] = []
        draft = ""
        async for text in socket:
            message, now = json.loads(text), time.monotonic() - started
            if message.get("error"):
                raise ServerError(f"WhisperLiveKit failed: {message['error']}")
            if message.get("type") == "ready_to_stop":
                break
            if "lines" in message:
                words = units("".join(" " + line["text"].strip() for line in message["lines"] if line["text"]))
                kept, draft = shared_start(committed, words), " " + message["buffer_transcription"].strip()
                updates.append(Update(now, min(now, seconds), "".join(words[kept:]), draft, len(committed) - kept))
                committed = words
        # It can end with words still in its draft. A user would keep them, so they count as committed then.
        return [*updates, Update(time.monotonic() - started, seconds, draft, "")]
