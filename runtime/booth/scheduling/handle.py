"""What a stream's owner and the scheduler's thread share."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress

import numpy as np

from booth.arrays import Floats
from booth.audio.features import FRAME_SECONDS, SAMPLE_RATE
from booth.pipeline.stream import Stream
from booth.protocol import Error, Event, Text
from booth.scheduling import metrics
from booth.scheduling.pacing import Pacing, Priority
from booth.text.sentences import word_count

INBOX_COMMANDS = 512
INBOX_SAMPLES = 10 * SAMPLE_RATE
BACKLOG_FRAMES = 64

Command = Floats | Callable[[Stream], None]
Deliver = Callable[[list[Event]], None]


class Handle:
    """A stream's inbox of commands, and the way back for its events.

    `deliver` is called on the scheduler's thread, and with no events too when the inbox has room again.
    """

    def __init__(self, stream: Stream, deliver: Deliver, pacing: Pacing, in_room: bool) -> None:
        self.stream = stream
        self.deliver = deliver
        self.in_room = in_room
        self.models = stream.models  # a copy for other threads
        self.delay = 0.0  # seconds for which the machine has kept its audio waiting
        self.warned_at = -math.inf
        self.abandoned = False
        self.released: Future[None] = Future()
        self._pacing = pacing
        self._inbox: deque[Command] = deque()
        self._samples_in = 0  # each thread writes one counter, so neither needs a lock
        self._samples_out = 0

    @property
    def is_live(self) -> bool:
        return self._pacing.priority is Priority.LIVE

    @property
    def full(self) -> bool:
        return len(self._inbox) >= INBOX_COMMANDS or self._samples_in - self._samples_out >= INBOX_SAMPLES

    @property
    def can_drain(self) -> bool:
        return bool(self._inbox) and self.stream.backlog < BACKLOG_FRAMES

    @property
    def waiting_seconds(self) -> float:
        return (self._samples_in - self._samples_out) / SAMPLE_RATE + self.stream.backlog * FRAME_SECONDS

    def note_step(self, seconds: float, audio_seconds: float) -> None:
        """Audio that came in a burst, after a network's stall or a resume, waits too, but is no delay of ours."""
        self.delay = min(max(0, self.delay - audio_seconds), self.waiting_seconds) + seconds

    def put(self, command: Command, now: float) -> None:
        if isinstance(command, np.ndarray):
            self._samples_in += len(command)
            self._pacing.note(len(command) / SAMPLE_RATE, now, self.full)
            metrics.AUDIO.inc(len(command) / SAMPLE_RATE)
        self._inbox.append(command)

    def drain(self) -> None:
        was_full = self.full
        while self.can_drain:
            command = self._inbox.popleft()
            if isinstance(command, np.ndarray):
                self._samples_out += len(command)
                self.stream.feed(command)
            else:
                command(self.stream)
        self.hand_over(even_nothing=was_full or not self.full)  # it may have filled while it was drained

    def hand_over(self, even_nothing: bool = False) -> None:
        stream = self.stream
        self.models = stream.models
        events = stream.take_events()
        for event in events:
            if isinstance(event, Text) and event.commit:
                kind = "transcript" if event.language == stream.transcript.language else "translation"
                metrics.WORDS.labels(kind).inc(word_count(event.commit) if event.commit.strip(" .,") else 0)
                if self.is_live:
                    unheard = self._samples_in / SAMPLE_RATE - stream.consumed
                    metrics.LAG.labels(kind).observe(stream.audio_time + unheard - event.end)
        if events or even_nothing:
            self.deliver(events)

    def fail(self, error: Exception) -> None:
        """Ends the stream, after the events that it has."""
        self.stream.close()
        with suppress(Exception):  # delivery may be what failed
            self.deliver([*self.stream.take_events(), Error.of(error)])


def models_of(handles: Iterable[Handle]) -> list[str]:
    return [model for handle in handles for model in handle.models]
