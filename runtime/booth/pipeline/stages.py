"""The parts of a stream that ask models for work."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from booth.audio.features import FRAME_SECONDS
from booth.audio.history import AudioHistory
from booth.audio.vad import Boundary, Frame
from booth.jobs import Plan
from booth.languages import ENGLISH
from booth.protocol import Event
from booth.recognition.numbers import NumberWriter
from booth.recognition.recognizer import Transcriber
from booth.recognition.transcript import Transcript
from booth.translation.degradation import Degradation
from booth.translation.incremental import Translation


class Stage(ABC):
    """A part of a stream that plans jobs, takes their results and gives events."""

    name: str  # under which its time is counted
    depth: int  # a step runs the stages of one depth together, after those whose text they read
    can_wait = False  # for the next step, between two of its jobs
    model: str | None = None  # under which its cost is measured

    @abstractmethod
    def is_due(self) -> bool: ...

    @abstractmethod
    def plan(self) -> Plan[Sequence[Event]]:
        """One step's work. While it waits for a background job, the other stages go on."""

    def hear(self, items: Sequence[Frame | Boundary]) -> None:
        """Takes the stream's speech, as it comes."""
        return

    def end(self) -> None:
        """No more speech will come."""
        return

    def degrade(self, level: Degradation) -> None:
        """Says how much to give up, from the next step on."""
        return

    @property
    def backlog(self) -> int:
        """The frames that it has yet to work on."""
        return 0

    @property
    def open_since(self) -> float | None:
        """The time from which a stream that takes over would need the audio again."""
        return None

    @property
    def is_finished(self) -> bool:
        """It may leave its stream."""
        return False

    @property
    def uses_spare_time(self) -> bool:
        """Its next step is work that it leaves out on a full machine."""
        return False


class Recognition(Stage):
    """Writes the transcript."""

    name = "encoder"
    depth = 1

    def __init__(self, transcriber: Transcriber, transcript: Transcript, model: str) -> None:
        self.model = f"{model} {transcriber.window}"
        self._transcriber = transcriber
        self._transcript = transcript
        self._numbers = NumberWriter()

    def is_due(self) -> bool:
        return self._transcriber.is_due()

    def plan(self) -> Plan[Sequence[Event]]:
        events: list[Event] = []
        for heard in (yield from self._transcriber.step()):
            is_english = self._transcript.language == ENGLISH
            events += self._transcript.add(self._numbers.rewrite(heard) if is_english else heard)
        return events

    def hear(self, items: Sequence[Frame | Boundary]) -> None:
        self._transcriber.add(items)

    def degrade(self, level: Degradation) -> None:
        self._transcriber.is_hurried = level >= Degradation.LONGER_STEPS

    @property
    def backlog(self) -> int:
        return self._transcriber.backlog

    @property
    def open_since(self) -> float | None:
        frames = self._transcriber.undecided_from, self._numbers.undecided_from
        times = [frame * FRAME_SECONDS for frame in frames if frame is not None]
        return min(times + ([self._transcript.open.start] if self._transcript.open else []), default=None)

    @property
    def uses_spare_time(self) -> bool:
        return self._transcriber.uses_spare_time


class Target(Stage):
    """Writes one translation."""

    name = "translator"
    can_wait = True

    def __init__(self, translation: Translation, history: AudioHistory, model: str | None) -> None:
        self.model = model
        self.translation = translation
        self.is_shown = True  # a pivot that nobody asked for is not
        self.is_wanted = True  # one that no longer is still finishes its sentence
        self._history = history

    def is_due(self) -> bool:
        return self.translation.is_due()

    def plan(self) -> Plan[Sequence[Event]]:
        events = yield from self.translation.step(self._history)
        return events if self.is_shown else []

    def degrade(self, level: Degradation) -> None:
        self.translation.degradation = level

    @property
    def open_since(self) -> float | None:
        return self.translation.open_since

    @property
    def is_finished(self) -> bool:
        return not self.is_wanted and self.open_since is None
