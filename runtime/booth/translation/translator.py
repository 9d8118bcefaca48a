"""What a family offers for translation."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from math import inf
from typing import Protocol

from booth.audio.vad import Frame
from booth.jobs import Plan
from booth.protocol import Latency
from booth.text.sentences import spaced
from booth.translation.policies import CommitPolicy


@dataclass(frozen=True)
class TranslationRequest:
    """A sentence, or the start of one, to translate."""

    text: str
    source: str
    target: str
    forced: Sequence[int] = ()  # the committed start of its translation
    draft: Sequence[int] = ()  # what followed that last time
    policy: CommitPolicy | None = None  # while the sentence is unfinished
    speech: Callable[[], list[Frame]] = list  # for a translator that listens
    terms: Collection[str] = ()  # a glossary's, in the target, that belong in it
    in_bulk: bool = False  # one of many written sentences, for which nobody waits singly
    transcribed_until: float = inf  # the time in the `speech` at which the committed words end


@dataclass(frozen=True)
class Hypothesis:
    """What follows a request's forced tokens."""

    tokens: list[int]
    render: Callable[[int, int | None], str]  # the text of a run of the tokens, with a space before each word
    safe: int = 0  # how many of the first tokens passed the policy's own test
    has_stopped: bool = False  # by itself, in an unfinished sentence, so that its last word is whole

    @classmethod
    def verbatim(cls, text: str) -> Hypothesis:
        """It has no tokens, so it stays a draft until its sentence is whole."""
        return cls([], lambda _, end: "" if end == 0 else spaced(text))

    def text(self, start: int = 0, end: int | None = None) -> str:
        return self.render(start, end)


class Translator(Protocol):
    """A loaded model that translates."""

    common_words: Collection[str] = ()  # of its source. A glossary's name that is one of them must match in case.

    def translate(self, request: TranslationRequest) -> Plan[Hypothesis]: ...

    def policy(self, latency: Latency) -> CommitPolicy | None:
        """None has each sentence translated once, when it is whole."""

    def starts_word(self, token: int) -> bool: ...

    def spell(self, text: str) -> list[int]:
        """Tokens for a translation's start that is known only as text."""

    def warm_up(self, streams: int) -> None:
        """Does now what would slow the first of so many streams."""
        return
