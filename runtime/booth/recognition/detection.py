"""Finding a stream's language. It holds all the speech, for the listener that takes over."""

from booth.audio.gate import Boundary, Frame, joined
from booth.recognition.whisper import Hearing, Whisper
from booth.recognition.words import Heard

FIRST_FRAMES = 32
MORE_FRAMES = 16
MOST_FRAMES = 128
SURE = 0.9
NO_SPEECH = 0.3  # the most for a language that is not sure
SPOKEN = 0.25  # of the language, where no speech is a rival too


class Detector:
    def __init__(self, recognizer: Whisper) -> None:
        self.recognizer = recognizer
        self.held: list[Frame | Boundary] = []
        self.language: str | None = None
        self.probability = 0.0
        self._wanted = FIRST_FRAMES

    @property
    def backlog(self) -> int:
        return len(self.held) if self.language or self.due() else 0

    @property
    def undecided_from(self) -> int | None:
        return next((item.number for item in self.held if isinstance(item, Frame)), None)

    def add(self, items: list[Frame | Boundary]) -> None:
        self.held += items

    def due(self) -> bool:
        return not self.language and (len(self.held) >= self._wanted or Boundary.CLOSE in self.held)

    def jobs(self) -> list[Hearing]:
        frames = [item for item in self._heard() if isinstance(item, Frame)]
        if not frames:
            return []
        job = self.recognizer.hearing(joined(frames), opening=[])
        job.limit = 0
        return [job]

    def finish(self, jobs: list[Hearing]) -> list[Heard]:
        heard = self._heard()
        is_last = Boundary.CLOSE in heard or len(heard) >= MOST_FRAMES
        self._wanted += MORE_FRAMES
        for job in jobs:
            language = max(job.languages, key=job.languages.__getitem__)
            probability = job.languages[language] / sum(job.languages.values())
            if job.languages[language] >= SPOKEN and (probability >= SURE or (is_last and job.no_speech < NO_SPEECH)):
                self.language, self.probability = language, probability
                return []
        if is_last:  # it was music or noise, though speech may have begun at its end
            kept = 0 if Boundary.CLOSE in heard else FIRST_FRAMES
            self.held, self._wanted = self.held[len(heard) - kept :], FIRST_FRAMES + kept
        return []

    def close(self) -> None:
        self.held = []

    def _heard(self) -> list[Frame | Boundary]:
        heard = self.held[: self._wanted]
        return heard[: heard.index(Boundary.CLOSE) + 1] if Boundary.CLOSE in heard else heard
