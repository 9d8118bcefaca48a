"""A stream: audio in, events out, and no I/O. Every socket, command and library call drives this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from booth.arrays import Floats
from booth.audio.features import FRAME_SAMPLES, FRAME_SECONDS, SAMPLE_RATE
from booth.audio.history import AudioHistory
from booth.audio.pcm import is_sound
from booth.audio.vad import Boundary, Frame, VoiceDetector
from booth.errors import BadAudio
from booth.jobs import Job, Plan
from booth.pipeline.stages import Stage
from booth.protocol import Ack, Done, Event, Stats, Text
from booth.recognition.transcript import Transcript
from booth.translation.degradation import Degradation

TIMED_PARTS = "audio", "encoder", "transducer", "decoder", "translator"


@dataclass(frozen=True)
class Past:
    """What came before a stream that takes over from another."""

    events: Sequence[Text] = ()  # the commits of the last segments, which this one finishes and doesn't repeat
    segment: int = 0  # the next one's number, where there are no events
    seq: int = 0
    samples: int = 0  # of the client's audio, before the first that this stream gets
    seconds: float = 0  # the time of the client's first sample


NO_PAST = Past()


@dataclass(eq=False)
class Task:
    """A stage's plan that has begun, with the jobs that it waits for."""

    stream: Stream
    stage: Stage
    plan: Plan[Sequence[Event]]
    jobs: Sequence[Job] = ()

    @property
    def is_ready(self) -> bool:
        return all(job.is_done for job in self.jobs)

    @property
    def can_wait(self) -> bool:
        """A job that blocks delays nobody, and must be started now."""
        return self.stage.can_wait and not any(job.blocks for job in self.jobs)


class Stream:
    """One speaker's stages. Feed it 16 kHz mono samples, let steps work on it, and take its events, on one thread."""

    def __init__(
        self, source: str, silence_frames: int, client_rate: int, past: Past, on_close: Callable[[], None]
    ) -> None:
        self.stages: list[Stage] = []
        self.targets: tuple[str, ...] = ()
        self.transcript = Transcript(source, past.segment)
        self.transcript.restore(past.events, has_started=past.segment > 0)
        self.history = AudioHistory()
        self.past = past
        self.stage_seconds = dict.fromkeys(TIMED_PARTS, 0.0)  # its share of the batches that it was in
        self.graph_seconds = 0.0
        self.ended = False
        self.done = False
        self._client_rate = client_rate
        self._on_close = on_close
        self._first_frame = round((past.seconds + past.samples / client_rate) / FRAME_SECONDS)
        self._vad = VoiceDetector(self._first_frame, silence_frames)
        self._tasks: dict[Stage, Task] = {}
        self._events: list[Event] = []
        self._samples = 0
        self._speech_frames = 0
        self._acknowledged = past.samples
        self._seq = past.seq
        self._sends_drafts = True
        self._drafts: dict[str, str] = {}  # the last that were sent, by language

    @property
    def backlog(self) -> int:
        """The frames that wait for a step."""
        return max((stage.backlog for stage in self.stages), default=0)

    @property
    def models(self) -> list[str]:
        """One for each stage that has any."""
        return [stage.model for stage in self.stages if stage.model]

    @property
    def consumed(self) -> float:
        """Seconds of its own audio."""
        return max(0, self._samples - self.backlog * FRAME_SAMPLES) / SAMPLE_RATE

    @property
    def audio_time(self) -> float:
        return round(self._first_frame * FRAME_SECONDS + self.consumed, 3)

    def feed(self, samples: Floats) -> None:
        if self.ended:
            raise ValueError("The stream has ended")
        if samples.ndim != 1 or not is_sound(samples):
            raise BadAudio("A stream takes one channel of finite samples")
        self._samples += len(samples)
        self._hear(self._vad.feed(samples.astype(np.float32, copy=False)))

    def flush(self) -> None:
        """Commits everything, and closes the segment."""
        self._hear(self._vad.close())

    def stall(self) -> None:
        """Audio has stopped coming: commits the pending words, but for one that was cut."""
        self._hear([Boundary.STALL])

    def retarget(self, targets: Sequence[str]) -> None:
        """Changes the target languages. The others go on while a new one's model loads."""
        self.targets = tuple(targets)

    def degrade(self, level: Degradation) -> None:
        self._sends_drafts = level < Degradation.NO_DRAFTS
        for stage in self.stages:
            stage.degrade(level)

    def end(self) -> None:
        self.flush()
        self.ended = True
        for stage in self.stages:
            stage.end()

    def close(self) -> None:
        """Releases the stream's slot and its models. A stream that runs to its end closes itself."""
        if not self.done:
            self.done = True
            self.stages = []  # they hold models, and refer back to the stream
            self._tasks = {}
            self._on_close()

    def take_events(self) -> list[Event]:
        self._acknowledge()
        events = self._events
        self._events = []
        return events

    def is_due(self) -> bool:
        return not self.done and any(map(self._can_run, self.stages))

    def tasks(self, depth: int) -> list[Task]:
        """Those of its stages at that depth which can begin or go on."""
        due = [stage for stage in self.stages if stage.depth == depth and self._can_run(stage)]
        self._tasks |= {stage: Task(self, stage, stage.plan()) for stage in due if stage not in self._tasks}
        return [self._tasks[stage] for stage in due]

    def proceed(self, task: Task) -> None:
        """Runs a task as far as its next jobs. One that has ended has none."""
        try:
            task.jobs = next(task.plan)
        except StopIteration as stop:
            task.jobs = ()
            del self._tasks[task.stage]
            self.emit(stop.value or ())  # a plan that Ctrl-C ended has no result

    def emit(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Text):
                if not self._sends_drafts:
                    event.draft = ""
                    if not (event.is_lasting or self._drafts.get(event.language)):
                        continue
                self._drafts[event.language] = event.draft
                self._seq += 1
                event.seq = self._seq
                event.audio_time = self.audio_time
            self._events.append(event)

    def end_step(self) -> None:
        self.stages = [stage for stage in self.stages if not stage.is_finished]
        if self.ended and not (self._tasks or self.is_due()):
            self._events.append(Done(stats=self._stats()))
            self.close()

    def _can_run(self, stage: Stage) -> bool:
        if task := self._tasks.get(stage):
            return all(job.is_done for job in task.jobs if job.blocks)
        return stage.is_due()

    def _hear(self, items: list[Frame | Boundary]) -> None:
        frames = [item for item in items if isinstance(item, Frame)]
        self._speech_frames += len(frames)
        self.history += frames
        for stage in self.stages:
            stage.hear(items)

    def _acknowledge(self) -> None:
        """Up to the sentence that is still open, at most once for each second of audio."""
        if self.done:
            return
        opened = [self._vad.undecided_from * FRAME_SECONDS, *(stage.open_since for stage in self.stages)]
        settled = min(time for time in opened if time is not None)
        self.history.forget_before(settled)
        samples = self.past.samples + round((settled - self._first_frame * FRAME_SECONDS) * self._client_rate)
        if samples >= self._acknowledged + self._client_rate:
            self._acknowledged = samples
            self._events.append(Ack(samples=samples))

    def _stats(self) -> Stats:
        seconds = self._samples / SAMPLE_RATE
        busy = sum(self.stage_seconds.values())
        words = self.transcript.word_count
        return Stats(
            audio_seconds=round(seconds, 3),
            speech_seconds=round(self._speech_frames * FRAME_SECONDS, 3),
            words=words,
            words_per_second=round(words / busy, 1) if busy else 0.0,
            real_time_factor=round(busy / seconds, 4) if seconds else 0.0,
            stage_seconds={part: round(spent, 4) for part, spent in self.stage_seconds.items()},
            graph_seconds=round(self.graph_seconds, 4),
        )
