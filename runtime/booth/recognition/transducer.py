"""Greedy decoding of a token-and-duration transducer, for a batch of windows at once.

The encoded frames and the predictor's states stay in two tables on the device, and a step names their rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from booth.arrays import Call

MAX_TOKENS_PER_FRAME = 10
FRESH_STATE = 0  # a row of zeros that is never written
STATES_PER_SEARCH = 3  # the checkpoint's, the current one, and the next


class Token(NamedTuple):
    id: int
    frame: int
    duration: int
    probability: float


class Checkpoint(NamedTuple):
    """Where decoding stands: the next frame to read, the last token, and the predictor's state before that token."""

    frame: int
    token: int
    state: int = FRESH_STATE


@dataclass
class Search:
    """Decodes `frames`, which the table holds from `first_row` on, and keeps the first checkpoint at or after
    `border`. `slot` gives it rows of its own among the states."""

    frames: range
    first_row: int
    slot: int
    border: int
    checkpoint: Checkpoint

    def spare_state(self, current: int) -> int:
        spare = 1 + self.slot * STATES_PER_SEARCH
        while spare in (current, self.checkpoint.state):
            spare += 1
        return spare


def state_rows(slots: int) -> int:
    return 1 + slots * STATES_PER_SEARCH


def decode_greedily(step: Call, searches: Sequence[Search], blank: int) -> list[list[Token]]:
    """`step` takes `row`, `token` and `state`, and writes the state after `token` to `next_state`. It gives the best
    token, its duration and its probability."""
    tokens: list[list[Token]] = [[] for _ in searches]
    points = [search.checkpoint for search in searches]
    while active := [i for i, search in enumerate(searches) if points[i].frame < search.frames.stop]:
        states = [searches[i].spare_state(points[i].state) for i in active]
        feeds = {
            "row": [searches[i].first_row + points[i].frame - searches[i].frames.start for i in active],
            "token": [points[i].token for i in active],
            "state": [points[i].state for i in active],
            "next_state": [[state] for state in states],
        }
        results = (result.tolist() for result in step({name: np.array(rows) for name, rows in feeds.items()}))
        for i, state, token, duration, probability in zip(active, states, *results, strict=True):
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
