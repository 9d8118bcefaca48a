"""Greedy decoding of a token-and-duration transducer, for a batch of windows at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from booth.arrays import Feeds, Floats

MAX_TOKENS_PER_FRAME = 10

# Takes `frame`, `token` and `state`. Gives the best token, its duration, its probability and the state after `token`.
StepFunction = Callable[[Feeds], Sequence[np.typing.NDArray[Any]]]


class Token(NamedTuple):
    id: int
    frame: int
    duration: int
    probability: float


@dataclass(frozen=True)
class Checkpoint:
    """Where decoding stands: the next frame to read, the last token, and the predictor's state before that token."""

    frame: int
    token: int
    state: Floats


@dataclass
class Search:
    """Decodes `encoded`, whose first row is frame `start`, and keeps the first checkpoint at or after `border`."""

    encoded: Floats
    start: int
    border: int
    checkpoint: Checkpoint


def decode_greedily(step: StepFunction, searches: Sequence[Search], blank: int) -> list[list[Token]]:
    tokens: list[list[Token]] = [[] for _ in searches]
    points = [search.checkpoint for search in searches]
    while active := [i for i, s in enumerate(searches) if points[i].frame < s.start + len(s.encoded)]:
        best, durations, probabilities, states = step(
            {
                "frame": np.array([searches[i].encoded[points[i].frame - searches[i].start] for i in active]),
                "token": np.array([points[i].token for i in active]),
                "state": np.array([points[i].state for i in active]),
            }
        )
        results = zip(active, best.tolist(), durations.tolist(), probabilities.tolist(), states, strict=True)
        for i, token, duration, probability, state in results:
            point, found = points[i], tokens[i]
            if token == blank:
                points[i] = Checkpoint(point.frame + max(duration, 1), point.token, point.state)
            else:
                stuck = len(found) >= MAX_TOKENS_PER_FRAME and found[-MAX_TOKENS_PER_FRAME].frame == point.frame
                found.append(Token(token, point.frame, duration, probability))
                points[i] = Checkpoint(point.frame + max(duration, stuck), token, state)
            if point.frame < searches[i].border:
                searches[i].checkpoint = points[i]
    return tokens
