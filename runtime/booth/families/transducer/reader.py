"""From a stretch of a stream's frames to a transducer's words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from booth.audio.features import utterance_features
from booth.audio.vad import Frame, joined
from booth.families.conformer.inputs import MAX_FRAMES, Window
from booth.families.transducer.model import TransducerModel, WindowRequest
from booth.families.transducer.repairs import SHORT_FRAMES, Repair, is_mutter, without_hallucinations
from booth.families.transducer.search import Biasing
from booth.jobs import Plan, batched
from booth.recognition.commit import FAR_ANCHOR_FRAMES, find_anchor
from booth.recognition.recognizer import Reader
from booth.recognition.words import Word

GAP_FRAMES = 16  # voiced frames without a word


@dataclass(frozen=True)
class TransducerReader(Reader):
    """Reads whole utterances, which Parakeet does without its adapter."""

    model: TransducerModel
    biasing: Biasing
    repairs: Repair

    most_frames = MAX_FRAMES
    has_exact_times = True

    def read(self, frames: Sequence[Frame], said: Sequence[Word] = (), draft: Sequence[Word] = ()) -> Plan[list[Word]]:
        words = self.credible((yield from self.decode(frames, adapted=False)))
        if not words and len(frames) <= SHORT_FRAMES:
            words = yield from self.lone_words(frames)
        elif Repair.SKIPPED_PHRASES in self.repairs:
            words = self.credible((yield from self._with_gaps_filled(words, frames)))
        return _after(said, words) if said else words

    def decode(self, frames: Sequence[Frame], adapted: bool) -> Plan[list[Word]]:
        """One pass, with no repair."""
        window = Window.whole(utterance_features(joined(frames)), slot=0)
        request = WindowRequest(window, self.model.first_checkpoint, False, adapted, self.biasing)
        recognized = yield from batched(self.model.recognize, request)
        return self.model.vocabulary.words(recognized.tokens)

    def credible(self, words: list[Word]) -> list[Word]:
        return without_hallucinations(words) if Repair.HALLUCINATIONS in self.repairs else words

    def lone_words(self, frames: Sequence[Frame]) -> Plan[list[Word]]:
        """Those of a short sound that gave no credible word: the model is never sure of a word without context.

        With the adapter it is silent at bangs and clicks, but misses some words. Without, it finds those, and mutters.
        """
        if Repair.LONE_WORDS not in self.repairs:
            return []
        if words := (yield from self.decode(frames, adapted=True)):
            return words
        words = yield from self.decode(frames, adapted=False)
        return [word for word in words if not is_mutter(word)]

    def _with_gaps_filled(self, words: list[Word], frames: Sequence[Frame]) -> Plan[list[Word]]:
        """The pretrained model skips whole phrases at times, mostly in noise. The adapted one fills those gaps."""
        spans = zip([0, *(word.end for word in words)], [*(word.start for word in words), len(frames)], strict=True)
        gaps = [(start, end) for start, end in spans if sum(frame.voiced for frame in frames[start:end]) >= GAP_FRAMES]
        if not gaps:
            return words
        second = yield from self.decode(frames, adapted=True)
        found = [word for word in second if any(start <= word.start and word.end <= end for start, end in gaps)]
        return sorted(words + found, key=lambda word: word.start)


def _after(said: Sequence[Word], words: list[Word]) -> list[Word]:
    last = said[-1]
    if not last.stem and len(said) > 1:  # punctuation that followed by itself
        last = replace(said[-2], text=said[-2].text + last.text)
    index, last, suffix = find_anchor(last, words, FAR_ANCHOR_FRAMES)
    is_punctuation = bool(suffix) and not suffix[0].isalnum()
    return [replace(last, text=suffix, start=last.end - 1)] * is_punctuation + words[index:]
