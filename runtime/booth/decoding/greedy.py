"""Greedy decoding of a batch, where each sequence may have a forced start and a draft of what follows.

The first decoder pass reads the forced tokens and the whole draft at once, as in speculative decoding. Stepping starts
where the draft first differs from the model's own choice, so the result is exactly that of plain greedy decoding.
"""

from collections.abc import Callable, Sequence

import numpy as np

from booth.decoding.batches import Batch
from booth.decoding.inputs import DecoderShape
from booth.decoding.requests import Decoded, Evidence, Request


def decode_batch(
    batch: Batch, requests: Sequence[Request], shape: DecoderShape, before_pass: Callable[[], None] = lambda: None
) -> list[Decoded]:
    """`batch` has encoded the requests' sources."""
    results = [Decoded(request) for request in requests]
    active = results
    reads = [[*(request.opening or [shape.start_token]), *request.forced, *request.draft] for request in requests]
    starts = np.zeros(len(active), np.int64)
    unscored = np.array([_last_position(decoded) for decoded in active])
    while True:
        before_pass()
        best, attention, *others = batch.read(reads, starts, unscored)
        choices = best.tolist()
        evidence = [Evidence(*row) for row in zip(attention, *(each.tolist() for each in others[:1]), strict=True)]
        going = []
        first = 0
        for index, (decoded, read, skipped) in enumerate(zip(active, reads, unscored.tolist(), strict=True)):
            end = first + len(read) - skipped
            if _accept(decoded, choices[first:end], evidence[first:end], read[skipped + 1 :], shape.end_token):
                going.append(index)
            first = end
        if not going:
            return results
        if len(going) < len(active):
            active = [active[index] for index in batch.keep(going)]
        reads = [decoded.tokens[-1:] for decoded in active]
        starts = np.array([_last_position(decoded) for decoded in active])
        unscored = np.zeros(len(active), np.int64)


def _last_position(decoded: Decoded) -> int:
    return max(len(decoded.request.opening), 1) - 1 + decoded.length


def _accept(decoded: Decoded, choices: list[int], evidence: list[Evidence], draft: list[int], end_token: int) -> bool:
    """Takes the model's choices as far as they follow the draft, and one more. False when it has ended."""
    for token, drafted, shown in zip(choices, [*draft, None], evidence, strict=True):
        decoded.has_ended = token == end_token
        if decoded.has_ended or not decoded.add(token, shown):
            return False
        if token != drafted:
            break
    return True
