"""A batch's memory of its sources and its decoder's caches: as tight as can be on a CPU, and in buckets on a GPU."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from booth.arrays import Call, Feeds, Floats, Indices, Outputs
from booth.decoding.inputs import ALIGNMENT, DecoderShape, aligned, target_feeds
from booth.inference.graph import Network
from booth.inference.placement import PlacedBundle

BUCKET_SEQUENCES = (1, 4, 16, 64, 256)
BUCKET_WIDTHS = (32, 64, 128, 416)
BUCKET_TOKENS = 8192  # sequences times width; it bounds a bucket's memory


@dataclass(frozen=True)
class Networks:
    """An encoder-decoder model's two graphs."""

    encoder: Network
    decoder: Network
    shape: DecoderShape

    @classmethod
    def load(cls, placed: PlacedBundle, threads: int | None = None) -> Networks:
        shape = DecoderShape(**placed.bundle.manifest.settings["decoder"])
        return cls(placed.graph("encoder", threads), placed.graph("decoder", threads, replays=True), shape)


class Batch(Protocol):
    """Encoded sources, with the decoder's caches for them."""

    def read(self, reads: Sequence[list[int]], starts: Indices, unscored: Indices) -> Outputs:
        """For each scored row, the best next token and its attention to the source."""

    def keep(self, going: list[int]) -> list[int]:
        """Drops the other sequences, and gives the order that these now have."""


class TightBatch:
    """A batch on a CPU. Attention there is bound by the memory that it reads, so the caches grow and shrink."""

    def __init__(self, networks: Networks, feeds: Feeds, sources: Sequence[int] | None = None) -> None:
        """For a decoder whose sequences share sources, `sources` gives each one's place in `feeds`."""
        self._decoder = networks.decoder
        self._shape = shape = networks.shape
        self._sources = None if sources is None else np.array(sources)
        encoded, *_, width = feeds["source_mask"].shape
        sequences = encoded if sources is None else len(sources)
        self._dtype = self._decoder.zeros(shape.cache_names[0], [0]).dtype
        memory = np.empty((shape.memories, *shape.of(encoded, width)), self._dtype)
        self._memory = dict(zip(shape.memory_names, memory, strict=True))
        networks.encoder.bind(self._memory)(feeds)
        self._memory["source_mask"] = feeds["source_mask"]
        self._caches: Floats = np.zeros((shape.caches, *shape.of(sequences, 0)), self._dtype)
        self._call: Call | None = None

    def read(self, reads: Sequence[list[int]], starts: Indices, unscored: Indices) -> Outputs:
        needed = max(start + len(read) for start, read in zip(starts.tolist(), reads, strict=True))
        if needed > self._caches.shape[3]:
            self._grow(aligned(needed))
        if not self._call:
            needed_sources = len(reads) if self._sources is None else self._sources.max() + 1
            memory = {name: array[:needed_sources] for name, array in self._memory.items()}
            self._call = self._decoder.bind(memory | dict(zip(self._shape.cache_names, self._caches, strict=True)))
        capacity = self._caches.shape[3]
        return self._call(target_feeds(reads, starts, unscored, self._shape.heads, capacity, self._sources))

    def keep(self, going: list[int]) -> list[int]:
        """The last sequences take the places of the finished ones. Shared sources stay where they are."""
        last = list(going)
        kept = set(going)
        order = [index if index in kept else last.pop() for index in range(len(going))]
        moving = list(self._caches)
        if self._sources is None:
            moving += self._memory.values()
        else:
            self._sources = self._sources[order]
        for place, index in enumerate(order):
            if place != index:
                for array in moving:
                    array[place] = array[index]
        self._caches = self._caches[:, : len(order)]
        self._call = None
        return order

    def _grow(self, capacity: int) -> None:
        *outer, held, size = self._caches.shape
        caches = np.zeros((*outer, capacity, size), self._dtype)  # in one piece, which gets huge pages
        caches[..., :held, :] = self._caches
        self._caches = caches
        self._call = None


def capacity_of(width: int) -> int:
    return 2 * width + ALIGNMENT


def bucket_sizes(width: int) -> list[int]:
    return [count for count in BUCKET_SEQUENCES if count * width <= BUCKET_TOKENS]


def bucket_size(width: int, sequences: int) -> int:
    """The smallest that holds them, or else the largest."""
    sizes = bucket_sizes(width)
    return next((size for size in sizes if size >= sequences), sizes[-1])


class Bucket:
    """Tensors of one shape that stay on the device and serve batch after batch, so that each step is the same call.

    Slots without a sequence read the start token again, and their results are dropped.
    """

    def __init__(
        self, networks: Networks, sequences: int, width: int, capacity: int | None = None, has_one_source: bool = False
    ) -> None:
        """`has_one_source` is for a decoder whose sequences share sources."""
        self._shape = shape = networks.shape
        self._sequences = sequences
        self._capacity = capacity or capacity_of(width)
        self._sources = np.zeros(sequences, np.int64) if has_one_source else None
        decoder = networks.decoder
        sources = 1 if has_one_source else sequences
        memory = {name: decoder.zeros(name, shape.of(sources, width)) for name in shape.memory_names}
        caches = {name: decoder.zeros(name, shape.of(sequences, self._capacity)) for name in shape.cache_names}
        self._encode = networks.encoder.bind(memory)
        self._read, self._step = (decoder.bind(memory | caches, replayed) for replayed in (False, True))

    def start(self, feeds: Feeds, count: int) -> Bucket:
        """`feeds` have the bucket's shape, and the first `count` sequences are wanted."""
        self._encode(feeds)
        self._mask = feeds["source_mask"]
        self._slots = np.arange(count)
        return self

    def read(self, reads: Sequence[list[int]], starts: Indices, unscored: Indices) -> Outputs:
        every_read = [[self._shape.start_token]] * self._sequences
        for slot, read in zip(self._slots.tolist(), reads, strict=True):
            every_read[slot] = read
        every_start, every_unscored = np.zeros((2, self._sequences), np.int64)
        every_start[self._slots] = starts
        every_unscored[self._slots] = unscored
        feeds = target_feeds(every_read, every_start, every_unscored, self._shape.heads, self._capacity, self._sources)
        call = self._step if len(feeds["tokens"]) == self._sequences else self._read
        wanted = np.isin(feeds["writes"][feeds["scored"], 0, 0], self._slots)
        return [result[wanted] for result in call(feeds | {"source_mask": self._mask})]

    def keep(self, going: list[int]) -> list[int]:
        self._slots = self._slots[going]
        return going
