"""A stream's recent speech, for the models that hear a sentence again."""

from collections import deque

from booth.audio.features import FRAME_SECONDS
from booth.audio.vad import Frame, quietest

MARGIN_FRAMES = 6  # around a sentence's words, in which it is cut from its neighbours


class AudioHistory(deque[Frame]):
    """The frames of speech from the oldest sentence that is still open."""

    _kept_from = 0  # the number after that of the last frame to be forgotten

    def forget_before(self, seconds: float) -> None:
        while self and self[0].number < seconds / FRAME_SECONDS - MARGIN_FRAMES:
            self._kept_from = self.popleft().number + 1

    def clip(self, start: float, end: float | None) -> list[Frame]:
        """Between two times, and on to the quietest place on each side. Without an `end`, up to the present.

        Nothing where most of it is forgotten, since a model would take the last syllable for the whole sentence.
        """
        first = round(start / FRAME_SECONDS)
        stop = float("inf") if end is None else round(end / FRAME_SECONDS)
        if (first + stop) / 2 < self._kept_from:
            return []
        before = [frame for frame in self if first - MARGIN_FRAMES <= frame.number < first]
        within = [frame for frame in self if first <= frame.number < stop]
        after = [frame for frame in self if stop <= frame.number < stop + MARGIN_FRAMES]
        return before[quietest(before) :] + within + after[: quietest(after)] if within else []
