"""What a family offers for recognition. It needs only a `Reader`, of which this package makes the transcribers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from booth.audio.vad import Boundary, Frame
from booth.jobs import Plan
from booth.protocol import Latency
from booth.recognition.pace import Pace
from booth.recognition.words import Heard, Word


class Reader(Protocol):
    """Recognizes whole utterances in one language."""

    most_frames: int
    has_exact_times: bool  # enough to tell on which side of a cut a word lies

    def read(self, frames: Sequence[Frame], said: Sequence[Word] = (), draft: Sequence[Word] = ()) -> Plan[list[Word]]:
        """The words after those already `said`, with their times counted in `frames`. `draft` is the last result."""


class Transcriber(Protocol):
    """Turns one stream's speech into committed words."""

    window: str  # its kind, since a model costs more in one than in another
    is_hurried: bool = False  # the machine is short of time, so it should take longer steps
    uses_spare_time: bool = False  # its next step is work that it leaves out on a full machine

    @property
    def backlog(self) -> int:
        """The frames that wait for a step."""

    @property
    def undecided_from(self) -> int | None:
        """The first frame that may yet give a word."""

    def add(self, items: Sequence[Frame | Boundary]) -> None: ...

    def is_due(self) -> bool: ...

    def step(self) -> Plan[list[Heard]]: ...


@dataclass(frozen=True)
class LiveSettings:
    """How one live stream is to be recognized."""

    latency: Latency
    slot: int  # the lowest number that no other live stream has, for a model's caches
    fixed_step: bool = False

    def paced(self, pace: Pace) -> Pace:
        return replace(pace, max_step=pace.min_step) if self.fixed_step else pace


class Recognizer(Protocol):
    """A loaded model that recognizes speech. `terms` are a glossary's, which it should prefer."""

    def reader(self, language: str, terms: Sequence[str]) -> Reader: ...

    def transcriber(self, language: str, terms: Sequence[str], settings: LiveSettings) -> Transcriber: ...


class LanguageOdds(NamedTuple):
    """The probabilities of a clip's languages, and of its holding no speech. Together they are at most 1."""

    languages: dict[str, float]
    no_speech: float


class LanguageIdentifier(Protocol):
    """A loaded model that tells languages apart."""

    def identify(self, frames: Sequence[Frame]) -> Plan[LanguageOdds | None]:
        """None where it is surely no speech."""
