"""What the greedy decoder is asked for one sequence, and what it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from booth.arrays import Floats


class Evidence(NamedTuple):
    """What the decoder shows of why it chose a token."""

    attention: Floats  # over the source
    probability: float = 1.0  # where its graph gives one


@dataclass(frozen=True)
class Request:
    """A sequence to decode. It begins with the `forced` tokens, and may well go on as the `draft` does."""

    source: list[int]
    limit: int  # on the target's tokens
    forced: Sequence[int] = ()
    draft: Sequence[int] = ()
    opening: Sequence[int] = ()  # in place of the decoder's start token
    is_safe: Callable[[Evidence], bool] | None = None  # whether a token may be committed while its source grows
    most_unsafe: int | None = None  # decoding stops after so many tokens, from the first that may not


@dataclass
class Decoded:
    """The tokens that follow a request's forced ones, without the end token."""

    request: Request
    tokens: list[int] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    safe: int = 0  # how many of the first tokens are
    has_ended: bool = False  # the model chose its end token

    @property
    def length(self) -> int:
        return len(self.request.forced) + len(self.tokens)

    @property
    def likelihood(self) -> float:
        """The geometric mean of its tokens' probabilities. It must have some."""
        return float(np.exp(np.log([evidence.probability for evidence in self.evidence]).mean()))

    def add(self, token: int, evidence: Evidence) -> bool:
        """False once there is no use in more."""
        request = self.request
        if self.length >= request.limit:
            return False
        if self.safe == len(self.tokens) and request.is_safe and request.is_safe(evidence):
            self.safe += 1
        self.tokens.append(token)
        self.evidence.append(evidence)
        return request.most_unsafe is None or len(self.tokens) < self.safe + request.most_unsafe
