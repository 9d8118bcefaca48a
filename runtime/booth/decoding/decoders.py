"""Requests gathered into the batches that suit a device. Similar lengths go together, since they pad least and end at
about the same step."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

from booth.decoding.batches import BUCKET_WIDTHS, Bucket, Networks, TightBatch, bucket_size, bucket_sizes, capacity_of
from booth.decoding.greedy import decode_batch
from booth.decoding.inputs import source_feeds
from booth.decoding.requests import Decoded, Request
from booth.inference.devices import all_threads
from booth.inference.placement import PlacedBundle
from booth.jobs import give_way

BATCH_TOKENS = 2048  # of source; it bounds the memory that a batch's keys and values take
LANE_TOKENS = 1024  # less work than this for each lane doesn't pay for loading them
MOST_LANES = 4


def _batches(requests: Sequence[Request], tokens: int) -> Iterator[list[Request]]:
    waiting = sorted(requests, key=lambda request: -len(request.source))
    first = 0
    while first < len(waiting):
        end = first + max(1, tokens // len(waiting[first].source))
        yield waiting[first:end]
        first = end


def _in_order(requests: Sequence[Request], results: Iterable[Decoded]) -> list[Decoded]:
    by_request = {id(decoded.request): decoded for decoded in results}
    return [by_request[id(request)] for request in requests]


def _decode_tightly(networks: Networks, batches: Iterable[list[Request]]) -> list[Decoded]:
    results = []
    for requests in batches:
        feeds = source_feeds([request.source for request in requests], networks.shape.heads)
        results += decode_batch(TightBatch(networks, feeds), requests, networks.shape, give_way)
    return results


class TightDecoder:
    """A text model's decoder on a CPU, with batches that are no larger than their sequences."""

    def __init__(self, placed: PlacedBundle) -> None:
        self._networks = Networks.load(placed)
        self._lanes = min(all_threads(), MOST_LANES)
        self._lane = cache(lambda _: Networks.load(placed, all_threads() // self._lanes or 1))

    def warm_up(self, sequences: int) -> None:
        """No shape is special here."""

    def decode(self, requests: Sequence[Request]) -> list[Decoded]:
        return _in_order(requests, _decode_tightly(self._networks, _batches(requests, BATCH_TOKENS)))

    def decode_in_bulk(self, requests: Sequence[Request]) -> list[Decoded]:
        """In lanes, each with graphs and cores of its own. Threads that share one graph wait for each other at every
        small operator, and for Python between the steps."""
        share = sum(len(request.source) for request in requests) // self._lanes
        if self._lanes == 1 or share < LANE_TOKENS:
            return self.decode(requests)
        batches = list(_batches(requests, min(BATCH_TOKENS, share * 2 // 3)))
        waiting = iter(batches)
        with ThreadPoolExecutor(self._lanes) as pool:
            try:
                lanes = pool.map(lambda lane: _decode_tightly(self._lane(lane), waiting), range(self._lanes))
                return _in_order(requests, (decoded for lane in lanes for decoded in lane))
            finally:
                batches.clear()  # after Ctrl-C, no lane starts another


def _width(request: Request) -> int:
    longest = max(request.limit, len(request.forced) + len(request.draft))
    return next(width for width in BUCKET_WIDTHS if width >= len(request.source) and capacity_of(width) > longest)


class BucketDecoder:
    """A text model's decoder on a GPU, with batches of a few fixed shapes."""

    def __init__(self, placed: PlacedBundle) -> None:
        networks = Networks.load(placed)
        self._shape = networks.shape
        self._bucket = cache(partial(Bucket, networks))

    def warm_up(self, sequences: int) -> None:
        """Makes the buckets that so many sentences at once can need, and records their steps."""
        for width in BUCKET_WIDTHS:
            for size in bucket_sizes(width):
                self._decode([Request([self._shape.end_token], limit=1)], size, width)
                if size >= sequences:
                    break

    def decode(self, requests: Sequence[Request]) -> list[Decoded]:
        waiting = sorted(requests, key=lambda request: -_width(request))
        results = []
        while waiting:
            width = _width(waiting[0])
            size = bucket_size(width, len(waiting))
            results += self._decode(waiting[:size], size, width)
            waiting = waiting[size:]
        return _in_order(requests, results)

    decode_in_bulk = decode

    def _decode(self, requests: list[Request], size: int, width: int) -> list[Decoded]:
        sources = [request.source for request in requests] + [[self._shape.end_token]] * (size - len(requests))
        bucket = self._bucket(size, width).start(source_feeds(sources, self._shape.heads, width), len(requests))
        return decode_batch(bucket, requests, self._shape)
