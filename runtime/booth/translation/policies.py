"""Commit policies: when a word of an unfinished sentence's translation is safe."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from booth.decoding.requests import Decoded, Evidence
from booth.text.sentences import WORD_LIMIT
from booth.text.sequences import shared_start

SafetyTest = Callable[[Evidence], bool]


@dataclass(frozen=True)
class CommitPolicy:
    """LocalAgreement (Liu et al. 2020): a word is committed once it has stood while the source grew."""

    patience: int  # source words
    held: int = 2  # short words, such as articles, that wait for the word that they must agree with
    opening: int = 4  # source words before a token's own test counts, since fragments mislead a model
    stride: int = 1  # source words between one translation and the next
    growth: float = 0  # or this share of the source's words, if that is more

    most_unsafe: ClassVar[int | None] = None  # tokens worth decoding, from the first that fails the test
    trusts_stop: ClassVar[bool] = False  # the model writes its end token only after a whole word

    def has_grown(self, before: int, now: int) -> bool:
        """Whether a source that had so many words at its last translation is worth another."""
        return now >= before + max(self.stride, self.growth * before)

    def safety_test(self, prompt: int, newest: Callable[[int], int]) -> SafetyTest | None:
        """What commits a token sooner. The source has `prompt` tokens first, and its last n words from `newest(n)`."""
        return None


@dataclass(frozen=True, kw_only=True)
class AttentionPolicy(CommitPolicy):
    """EDAtt (Papi et al. 2023): a token is also safe if the newest `words` get under `share` of its attention."""

    words: int
    share: float

    most_unsafe = 4

    def safety_test(self, prompt: int, newest: Callable[[int], int]) -> SafetyTest:
        start = max(prompt, newest(self.words))
        return lambda evidence: bool(evidence.attention[start:].sum() < self.share * evidence.attention[prompt:].sum())


@dataclass(frozen=True, kw_only=True)
class ConfidencePolicy(CommitPolicy):
    """For a model trained on prefixes (Niehues et al. 2018): a token is also safe from this `probability` on."""

    probability: float

    trusts_stop = True

    def safety_test(self, prompt: int, newest: Callable[[int], int]) -> SafetyTest:
        return lambda evidence: evidence.probability >= self.probability


@dataclass(frozen=True, kw_only=True)
class AlignmentPolicy(CommitPolicy):
    """For a model that listens, after AlignAtt (Papi et al. 2023). A token's place is where its attention peaks.

    A token is safe if its place is `frames` behind the newest, and among the sentence's committed words. That alone
    commits guesses, so it must also have this `probability`, be as in the last draft, or lie `settled_frames` back.
    """

    frames: int
    probability: float
    settled_frames: int

    patience: int = WORD_LIMIT  # so agreement alone commits nothing
    held: int = 1
    stride: int = 2
    growth: float = 1 / 7  # each pass encodes the whole sentence again, so a long one gets them less often

    most_unsafe = 8

    def hearing_test(self, frames: int, transcribed: int) -> SafetyTest:
        """Whether a token's place is early enough among so many `frames`, of which the first are `transcribed`."""
        return lambda evidence: bool(evidence.attention.argmax() < min(frames - self.frames, transcribed))

    def count_safe(self, decoded: Decoded, frames: int) -> int:
        """Of the first tokens, which passed the hearing test."""
        agreed = shared_start(decoded.tokens, decoded.request.draft)
        for index, (attention, probability) in enumerate(decoded.evidence[: decoded.safe]):
            if (
                index >= agreed
                and probability < self.probability
                and attention.argmax() >= frames - self.settled_frames
            ):
                return index
        return decoded.safe
