"""Telling speech from what the model mutters at music and noise."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from booth.audio.gate import Frame
from booth.recognition.recognizer import Job, Recognizer
from booth.recognition.transducer import Steering
from booth.recognition.windows import MAX_FRAMES
from booth.recognition.words import Word

LIKELY = 0.6
LIKELY_ALONE = 0.5
NEAR_FRAMES = 32
SHORT_FRAMES = 32  # a word or two, with their pre-roll and hangover
GAP_FRAMES = 16  # voiced frames without a word

_MUTTER = re.compile(r" (?:yeah|okay|[aoue]+h+|[ou]+m+|h[ae]|huh|[hm-]+)")


def credible(words: list[Word]) -> list[Word]:
    """In running speech a word has neighbours, and the model is fairly sure of them on average."""

    def is_supported(word: Word) -> bool:
        near = [other.probability for other in words if abs(word.start - other.start) <= NEAR_FRAMES]
        return len(near) > 1 and sum(near) / len(near) >= LIKELY

    return list(filter(is_supported, words))


def lone_words(recognizer: Recognizer, frames: Sequence[Frame], steering: Steering) -> list[Word]:
    """A second look at a short sound that gave no credible word: the model is never sure of a word without context.

    With the adapter it is silent at bangs and clicks, but misses some words. Without, it finds those, and mutters.
    """
    if not (words := recognizer.words(recognizer.whole_job(frames, adapted=True, steering=steering))):
        words = recognizer.words(recognizer.whole_job(frames, adapted=False, steering=steering))
        words = [word for word in words if word.probability >= LIKELY_ALONE and not _MUTTER.fullmatch(word.key)]
    return words


@dataclass(frozen=True)
class TransducerReader:
    """Reads whole stretches of speech."""

    recognizer: Recognizer
    steering: Steering
    most_frames = MAX_FRAMES

    def job(self, frames: Sequence[Frame]) -> Job:
        return self.recognizer.whole_job(frames, adapted=False, steering=self.steering)

    def words(self, job: Job, frames: Sequence[Frame]) -> list[Word]:
        words = credible(self.recognizer.vocabulary.words(job.tokens))
        if not words and len(frames) <= SHORT_FRAMES:
            return lone_words(self.recognizer, frames, self.steering)
        return credible(self._with_gaps_filled(words, frames))

    def _with_gaps_filled(self, words: list[Word], frames: Sequence[Frame]) -> list[Word]:
        """The pretrained model skips whole phrases at times, mostly in noise. The adapted one fills those gaps."""
        spans = zip([0, *(word.end for word in words)], [*(word.start for word in words), len(frames)], strict=True)
        gaps = [(start, end) for start, end in spans if sum(frame.voiced for frame in frames[start:end]) >= GAP_FRAMES]
        if not gaps:
            return words
        second = self.recognizer.words(self.recognizer.whole_job(frames, adapted=True, steering=self.steering))
        found = [word for word in second if any(start <= word.start and word.end <= end for start, end in gaps)]
        return sorted(words + found, key=lambda word: word.start)
