"""Greedy decoding of a batch, where each translation may have a forced start and a draft of what follows.

The first decoder pass reads the forced tokens and the whole draft at once. Stepping starts where the draft first
differs from the model's own choice, so the result is exactly that of plain greedy decoding.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from booth.arrays import Feeds, Floats, Indices
from booth.engine.graph import BoundGraph, Graph, Outputs
from booth.engine.packing import Packing, additive_mask
from booth.translation.requests import Request

# Padded lengths are multiples of a vector register, so that sums run in the same order in any batch.
ALIGNMENT = 16


@dataclass(frozen=True)
class DecoderShape:
    layers: int
    heads: int
    head_size: int
    start_token: int
    end_token: int

    def names(self, prefix: str = "") -> list[str]:
        return [f"{prefix}{kind}_{layer}" for layer in range(self.layers) for kind in ("keys", "values")]


def _aligned(length: int) -> int:
    return -(-length // ALIGNMENT) * ALIGNMENT


def _flat(sequences: Sequence[list[int]]) -> Indices:
    return np.fromiter(chain.from_iterable(sequences), np.int64)


def source_feeds(sources: Sequence[list[int]], heads: int) -> Feeds:
    lengths = [len(source) for source in sources]
    packing = Packing(lengths, heads, _aligned(max(lengths)))
    span = np.arange(packing.width)
    mask = additive_mask(span < packing.lengths[:, None])[:, None, None]
    return {"tokens": _flat(sources), **packing.feeds(), "span": span, "source_mask": mask}


def target_feeds(reads: Sequence[list[int]], starts: Indices, unscored: Indices, heads: int, capacity: int) -> Feeds:
    """Each sequence reads its tokens from position `starts` on. Its first `unscored` need no prediction."""
    packing = Packing([len(tokens) for tokens in reads], heads)
    return {
        "tokens": _flat(reads),
        **packing.feeds(),
        "writes": packing.writes(packing.sequence, starts[packing.sequence] + packing.position),
        "places": starts[:, None] + packing.grid.clip(0),
        "span": np.arange(capacity),
        "scored": np.flatnonzero(packing.position >= unscored[packing.sequence]),
    }


class _Batch:
    """The source's keys and values and the decoder's caches, with the unfinished sequences first."""

    def __init__(self, encoder: Graph, decoder: Graph, shape: DecoderShape, sources: Sequence[list[int]]) -> None:
        self._decoder, self._shape = decoder, shape
        feeds = source_feeds(sources, shape.heads)
        self._memory = dict(zip(shape.names("source_"), encoder(feeds), strict=True))
        self._memory["source_mask"] = feeds["source_mask"]
        self._caches: Floats = np.zeros((2 * shape.layers, len(sources), shape.heads, 0, shape.head_size), np.float32)
        self._bound: BoundGraph | None = None

    def read(self, reads: Sequence[list[int]], starts: Indices, unscored: Indices) -> Outputs:
        needed = max(start + len(read) for start, read in zip(starts.tolist(), reads, strict=True))
        if needed > self._caches.shape[3]:
            self._grow(_aligned(needed))
        if not self._bound:
            state = self._memory | dict(zip(self._shape.names(), self._caches, strict=True))
            self._bound = BoundGraph(self._decoder, {name: array[: len(reads)] for name, array in state.items()})
        return self._bound(target_feeds(reads, starts, unscored, self._shape.heads, self._caches.shape[3]))

    def keep(self, going: list[int]) -> list[int]:
        """Attention would still visit finished sequences, so the last ones take their places. Gives the new order."""
        last, kept = list(going), set(going)
        order = [index if index in kept else last.pop() for index in range(len(going))]
        for place, index in enumerate(order):
            if place != index:
                for array in *self._memory.values(), *self._caches:
                    array[place] = array[index]
        self._caches, self._bound = self._caches[:, : len(order)], None
        return order

    def _grow(self, capacity: int) -> None:
        *outer, held, size = self._caches.shape
        caches = np.zeros((*outer, capacity, size), np.float32)  # in one piece, which gets huge pages
        caches[..., :held, :] = self._caches
        self._caches, self._bound = caches, None


class GreedyDecoder:
    def __init__(self, encoder: Graph, decoder: Graph, shape: DecoderShape) -> None:
        self._encoder, self._decoder, self._shape = encoder, decoder, shape

    def __call__(self, requests: Sequence[Request]) -> None:
        """Fills in each request's `tokens`."""
        batch = _Batch(self._encoder, self._decoder, self._shape, [request.source for request in requests])
        reads = [[self._shape.start_token, *request.forced, *request.draft] for request in requests]
        starts = np.zeros(len(requests), np.int64)
        unscored = np.array([len(request.forced) for request in requests])
        while True:
            best, attention = batch.read(reads, starts, unscored)
            choices, taken, going = best.tolist(), 0, []
            for index, (request, read, skipped) in enumerate(zip(requests, reads, unscored.tolist(), strict=True)):
                own = slice(taken, taken := taken + len(read) - skipped)
                if self._accept(request, choices[own], attention[own], read[skipped + 1 :]):
                    going.append(index)
            if not going:
                return
            if len(going) < len(requests):
                requests = [requests[index] for index in batch.keep(going)]
            reads = [request.tokens[-1:] for request in requests]
            starts = np.array([request.length for request in requests])
            unscored = np.zeros(len(requests), np.int64)

    def _accept(self, request: Request, choices: list[int], attentions: Floats, draft: list[int]) -> bool:
        """Takes the model's choices as far as they follow the draft, and one more. False when it has ended."""
        for token, attention, drafted in zip(choices, attentions, [*draft, None], strict=True):
            if token == self._shape.end_token or not request.add(token, attention):
                return False
            if token != drafted:
                break
        return True
