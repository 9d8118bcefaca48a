"""Finding a stream's language."""

from collections.abc import Sequence
from typing import NamedTuple

from booth.audio.features import FRAME_SECONDS
from booth.audio.vad import Boundary, Frame
from booth.jobs import Plan
from booth.languages import AUTO
from booth.pipeline.stages import Stage
from booth.protocol import Event, Language
from booth.recognition.recognizer import LanguageIdentifier
from booth.recognition.transcript import Transcript

FIRST_FRAMES = 32
MORE_FRAMES = 16
MOST_FRAMES = 128  # in one look
HELD_FRAMES = 750  # a minute of sound in which no language was found
SURE = 0.9
SPOKEN = 0.25  # of the language, where no speech is a rival too
NO_SPEECH = 0.3  # the most for a language that is not sure


class Guess(NamedTuple):
    """A language, with its probability where no speech is a rival too, and among the languages alone."""

    share: float
    language: str
    probability: float


class Detection(Stage):
    """Looks at more and more of a stream's speech until its language is clear, and holds it for the transcriber."""

    name = "encoder"
    depth = 1

    def __init__(self, identifier: LanguageIdentifier, transcript: Transcript, model: str) -> None:
        self.model = f"{model} detection"
        self.held: list[Frame | Boundary] = []
        self._identifier = identifier
        self._transcript = transcript
        self._has_ended = False  # so the best guess must do
        self._first = 0  # of the next look
        self._wanted = FIRST_FRAMES
        self._guess: Guess | None = None

    @property
    def _is_found(self) -> bool:
        return self._transcript.language != AUTO

    @property
    def backlog(self) -> int:
        return len(self.held) if self._is_found or self.is_due() else 0

    @property
    def open_since(self) -> float | None:
        return next((item.number * FRAME_SECONDS for item in self.held if isinstance(item, Frame)), None)

    def end(self) -> None:
        self._has_ended = True

    def hear(self, items: Sequence[Frame | Boundary]) -> None:
        self.held += items
        if Boundary.STALL in items:
            self._wanted = min(self._wanted, len(self.held) - self._first)

    def is_due(self) -> bool:
        unheard = self.held[self._first :]
        return not self._is_found and (len(unheard) >= self._wanted or Boundary.CLOSE in unheard)

    def plan(self) -> Plan[Sequence[Event]]:
        look = self.held[self._first : self._first + self._wanted]
        is_closed = Boundary.CLOSE in look
        if is_closed:
            look = look[: look.index(Boundary.CLOSE) + 1]
        is_last = is_closed or len(look) >= MOST_FRAMES
        is_decided = False
        frames = [item for item in look if isinstance(item, Frame)]
        if frames and (odds := (yield from self._identifier.identify(frames))):
            share, language = max((share, language) for language, share in odds.languages.items())
            guess = Guess(share, language, share / sum(odds.languages.values()))
            is_decided = share >= SPOKEN and (guess.probability >= SURE or (is_last and odds.no_speech < NO_SPEECH))
            self._guess = guess if is_decided else max(guess, self._guess or guess)

        self._wanted += MORE_FRAMES
        if is_last:  # it may have been music, with speech beginning at its end
            kept = 0 if is_closed else FIRST_FRAMES
            self._first += len(look) - kept
            self._wanted = FIRST_FRAMES + kept
        if self._guess and (is_decided or (self._has_ended and self._first == len(self.held))):
            self._transcript.language = self._guess.language
            return [Language(language=self._guess.language, probability=round(self._guess.probability, 3))]
        if self._first > HELD_FRAMES:
            self.held = self.held[self._first - HELD_FRAMES :]
            self._first = HELD_FRAMES
        return []
