"""A translation model's inputs for a batch. Training and serving both build them here."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from booth.arrays import Feeds, Indices
from booth.inference.packing import Packing, additive_mask

# Padded lengths are multiples of a vector register, so that sums run in the same order in any batch.
ALIGNMENT = 16


@dataclass(frozen=True)
class DecoderShape:
    """Every tensor of the source's memory and of the decoder's caches is [sequences, heads, positions, head size].

    They may hold keys and values, or a recurrent network's state after each position.
    """

    memories: int
    caches: int
    heads: int
    head_size: int
    start_token: int
    end_token: int

    @property
    def memory_names(self) -> list[str]:
        return [f"memory_{index}" for index in range(self.memories)]

    @property
    def cache_names(self) -> list[str]:
        return [f"cache_{index}" for index in range(self.caches)]

    def of(self, sequences: int, positions: int) -> tuple[int, int, int, int]:
        return sequences, self.heads, positions, self.head_size


def aligned(length: int) -> int:
    return -(-length // ALIGNMENT) * ALIGNMENT


def _rows(sequences: Sequence[list[int]]) -> Indices:
    return np.fromiter(chain.from_iterable(sequences), np.int64)


def source_feeds(sources: Sequence[list[int]], heads: int, width: int | None = None) -> Feeds:
    lengths = [len(source) for source in sources]
    packing = Packing(lengths, heads, width or aligned(max(lengths)))
    span = np.arange(packing.width, dtype=np.float32)
    mask = additive_mask(span < packing.lengths[:, None])[:, None, None]
    return {
        "tokens": _rows(sources),
        "positions": packing.position,
        **packing.feeds(),
        "span": span,
        "source_mask": mask,
    }


def target_feeds(
    reads: Sequence[list[int]],
    starts: Indices,
    unscored: Indices,
    heads: int,
    capacity: int,
    sources: Indices | None = None,
) -> Feeds:
    """Each sequence reads its tokens from position `starts` on. Its first `unscored` need no prediction.

    Where sequences share sources, `sources` gives each one's place in a memory that ends with the last of these.
    """
    packing = Packing([len(tokens) for tokens in reads], heads)
    positions = starts[packing.sequence] + packing.position
    tables = packing.feeds()
    scored = np.flatnonzero(packing.position >= unscored[packing.sequence])
    feeds: Feeds = {
        "tokens": _rows(reads),
        "positions": positions,
        **tables,
        "writes": packing.writes(packing.sequence, positions),
        "places": (starts[:, None] + packing.grid).astype(np.float32),  # not every GPU provider has integer arithmetic
        "span": np.arange(capacity, dtype=np.float32),
        "scored": scored,
        "scored_cells": tables["collect"][scored],
    }
    return feeds if sources is None else feeds | _shared_feeds(sources[packing.sequence], scored, heads)


def _shared_feeds(source_of_row: Indices, scored: Indices, heads: int) -> Feeds:
    """All the rows of a source's sequences attend to it as one sequence, so that its memory is never copied."""
    order = np.argsort(source_of_row, kind="stable")
    tables = Packing(np.bincount(source_of_row), heads).feeds()
    row, head = np.divmod(tables["spread"], heads)
    collect = tables["collect"][np.argsort(order)]
    return {"shared_spread": order[row] * heads + head, "shared_collect": collect, "scored_cells": collect[scored]}
