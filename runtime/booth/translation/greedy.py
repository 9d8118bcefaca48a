"""Greedy decoding of a batch, where each translation may have a forced start and a draft of what follows.

The first decoder pass reads the forced tokens and the whole draft at once. Stepping starts where the draft first
differs from the model's own choice, so the result is exactly that of plain greedy decoding.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from booth.arrays import Feeds, Floats, Indices
from booth.engine.graph import BoundGraph, Graph
from booth.engine.packing import Packing, additive_mask

# Padded lengths are multiples of a vector register, so that sums run in the same order in any batch.
ALIGNMENT = 16


@dataclass
class Request:
    source: list[int]
    limit: int  # on the translation's tokens
    forced: list[int] = field(default_factory=list)
    draft: list[int] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)  # the result: what follows `forced`, without the end token

    @property
    def length(self) -> int:
        return len(self.forced) + len(self.tokens)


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


class GreedyDecoder:
    def __init__(self, encoder: Graph, decoder: Graph, shape: DecoderShape) -> None:
        self._encoder, self._decoder, self._shape = encoder, decoder, shape

    def __call__(self, requests: Sequence[Request]) -> None:
        """Fills in each request's `tokens`."""
        shape = self._shape
        feeds = source_feeds([request.source for request in requests], shape.heads)
        state = dict(zip(shape.names("source_"), self._encoder(feeds), strict=True))
        state["source_mask"] = feeds["source_mask"]
        reads = [[shape.start_token, *request.forced, *request.draft] for request in requests]
        capacity = _aligned(max(len(read) for read in reads) + ALIGNMENT // 2)
        caches = np.zeros((2 * shape.layers, len(requests), shape.heads, capacity, shape.head_size), np.float32)
        decoder = BoundGraph(self._decoder, state | dict(zip(shape.names(), caches, strict=True)))
        starts = np.zeros(len(requests), np.int64)
        unscored = np.array([len(request.forced) for request in requests])

        while True:
            choices = decoder(target_feeds(reads, starts, unscored, shape.heads, capacity))[0].tolist()
            taken = 0
            for index, (request, read, skipped) in enumerate(zip(requests, reads, unscored.tolist(), strict=True)):
                if count := len(read) - skipped:
                    going = self._accept(request, choices[taken : taken + count], read[skipped + 1 :])
                    reads[index] = request.tokens[-1:] if going else []
                    taken += count
            going_on = [index for index, read in enumerate(reads) if read]
            if not going_on:
                return
            needed = max(requests[index].length for index in going_on) + 1
            # Finished sequences cost no matrix rows, but attention still visits them.
            if needed > capacity or len(going_on) <= len(requests) // 2:
                capacity = max(capacity, _aligned(needed))
                decoder = BoundGraph(self._decoder, self._resized(decoder, going_on, capacity))
                requests, reads = [requests[index] for index in going_on], [reads[index] for index in going_on]
            starts = np.array([request.length for request in requests])
            unscored = np.zeros(len(requests), np.int64)

    def _accept(self, request: Request, choices: list[int], draft: list[int]) -> bool:
        """Takes the model's choices as far as they follow the draft, and one more. False when it has ended."""
        for token, drafted in zip(choices, [*draft, None], strict=True):
            if token == self._shape.end_token or request.length >= request.limit:
                return False
            request.tokens.append(token)
            if token != drafted:
                break
        return True

    def _resized(self, decoder: BoundGraph, sequences: list[int], capacity: int) -> dict[str, Floats]:
        state = {name: array[sequences] for name, array in decoder.state.items()}
        for name in self._shape.names():
            if more := capacity - state[name].shape[2]:
                state[name] = np.pad(state[name], ((0, 0), (0, 0), (0, more), (0, 0)))
        return state
