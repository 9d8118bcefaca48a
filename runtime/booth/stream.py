"""A stream: audio in, events out, and no I/O. The websocket, the file command and the library all drive this."""

from collections import deque

import numpy as np

from booth.arrays import Floats
from booth.audio.features import FRAME_SAMPLES, FRAME_SECONDS, SAMPLE_RATE
from booth.audio.gate import Boundary, Frame, SpeechGate
from booth.audio.pcm import is_sound
from booth.errors import BadAudio
from booth.protocol import Ack, Done, Event, Stats, Text
from booth.recognition.drafted import DraftedListener
from booth.recognition.live import LiveListener
from booth.recognition.recognizer import Job
from booth.recognition.transcript import Transcript
from booth.recognition.whole import WholeListener
from booth.translation.incremental import Translation
from booth.translation.translator import Sentence

STAGES = ("audio", "encoder", "transducer", "translator")

Listener = LiveListener | WholeListener | DraftedListener


class Stream:
    """Feed it 16 kHz mono samples, let `booth.engine.batching.advance` work on it, and take its events."""

    def __init__(self, source: str, listener: Listener, translations: list[Translation], client_rate: int) -> None:
        self.listener, self.translations = listener, translations
        self.transcript = Transcript(source)
        self.stage_seconds = dict.fromkeys(STAGES, 0.0)  # its share of the batches that it was in
        self.graph_seconds = 0.0
        self.ended = self.done = False
        self._gate = SpeechGate()
        self._client_rate = client_rate
        self._events: deque[Event] = deque()
        self._samples = self._speech_frames = self._acknowledged = self._seq = 0

    @property
    def audio_time(self) -> float:
        """Seconds of audio consumed."""
        return round(max(0, self._samples - self.listener.backlog * FRAME_SAMPLES) / SAMPLE_RATE, 3)

    def feed(self, samples: Floats) -> None:
        if self.ended:
            raise ValueError("The stream has ended")
        if samples.ndim != 1 or not is_sound(samples):
            raise BadAudio("A stream takes one channel of finite samples")
        self._samples += len(samples)
        passed = self._gate.feed(samples.astype(np.float32, copy=False))
        self._speech_frames += sum(isinstance(item, Frame) for item in passed)
        self.listener.add(passed)

    def flush(self) -> None:
        """Commits everything, and closes the segment."""
        self.listener.add(self._gate.close())

    def stall(self) -> None:
        """Audio has stopped coming: commits the pending words, but for one that was cut."""
        self.listener.add([Boundary.STALL])

    def end(self) -> None:
        self.flush()
        self.ended = True

    def close(self) -> None:
        """Releases the stream's slot. A stream that runs to its end closes itself."""
        if not self.done:
            self.done = True
            self.listener.close()

    def due(self) -> bool:
        return not self.done and self.listener.due()

    def take_events(self) -> list[Event]:
        self._acknowledge()
        return [self._events.popleft() for _ in range(len(self._events))]

    def recognized(self, jobs: list[Job]) -> None:
        for heard in self.listener.finish(jobs):
            events, opened = self.transcript.add(heard)
            self._emit(events)
            for translation in self.translations:
                for segment in opened:
                    translation.add(segment)

    def translated(self, sentences: list[list[Sentence]]) -> None:
        """Ends a step."""
        for translation, own in zip(self.translations, sentences, strict=True):
            self._emit(translation.finish(own))
        if self.ended and not self.listener.due():
            self._events.append(Done(stats=self._stats()))
            self.close()

    def _emit(self, events: list[Text]) -> None:
        for event in events:
            self._seq += 1
            event.seq, event.audio_time = self._seq, self.audio_time
        self._events += events

    def _acknowledge(self) -> None:
        """Up to the sentence that is still open, at most once for each second of audio."""
        if self.done:
            return
        frames = [self._gate.undecided_from, self.listener.undecided_from]
        times = [frame * FRAME_SECONDS for frame in frames if frame is not None]
        opened = [self.transcript.open_since, *(translation.open_since for translation in self.translations)]
        times += [time for time in opened if time is not None]
        samples = int(min(times) * self._client_rate)
        if samples >= self._acknowledged + self._client_rate:
            self._acknowledged = samples
            self._events.append(Ack(samples=samples))

    def _stats(self) -> Stats:
        seconds, busy = self._samples / SAMPLE_RATE, sum(self.stage_seconds.values())
        words = self.transcript.word_count
        return Stats(
            audio_seconds=round(seconds, 3),
            speech_seconds=round(self._speech_frames * FRAME_SECONDS, 3),
            words=words,
            words_per_second=round(words / busy, 1) if busy else 0.0,
            real_time_factor=round(busy / seconds, 4) if seconds else 0.0,
            stage_seconds={stage: round(spent, 4) for stage, spent in self.stage_seconds.items()},
            graph_seconds=round(self.graph_seconds, 4),
        )
