"""A transducer's two graphs, and the slots that hold live streams' caches on their device."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from booth.arrays import Call
from booth.families.conformer.inputs import EncoderShape, Window, encoder_feeds
from booth.families.transducer.search import UNBIASED, Biasing, Checkpoint, Search, Token, decode_greedily, state_rows
from booth.families.transducer.vocabulary import Vocabulary
from booth.families.transducer.windows import RING_FRAMES
from booth.inference.devices import Stored
from booth.inference.placement import PlacedBundle
from booth.inference.timing import stopwatch

BATCH_WINDOWS = 6  # more are no faster on a CPU, and take more memory
BUCKET_WINDOWS = 256


@dataclass(frozen=True, eq=False)
class WindowRequest:
    """A window to recognize from `checkpoint`. One that is not `live` is a whole utterance, and needs no slot."""

    window: Window
    checkpoint: Checkpoint
    live: bool
    adapted: bool = True
    biasing: Biasing = UNBIASED


class Recognized(NamedTuple):
    """A window's tokens, and the checkpoint where the next window starts."""

    tokens: list[Token]
    checkpoint: Checkpoint


class Encoded(NamedTuple):
    """Windows whose frames lie in one table, with the transducer's step on that table."""

    table: Stored
    step: Call
    first_rows: list[int]
    slots: list[int]


class _Page(NamedTuple):
    """The tensors of so many slots. More pages are made as more streams come."""

    encode: Call
    table: Stored
    step: Call
    windows: dict[int, Window]  # the last that each slot has encoded


class TransducerModel:
    """An encoder with caches, and a predictor with its joint network."""

    def __init__(self, placed: PlacedBundle, slots: int) -> None:
        self._device = placed.device
        self._settings = placed.bundle.manifest.settings
        self._shape = EncoderShape(**self._settings["encoder"])
        self._encoder = placed.graph("encoder")
        self._transducer = placed.graph("transducer")
        self._strength: float = self._settings["adapter_strength"]
        self._blank = self._settings["blank"]
        self._page_slots = slots
        self._page = cache(lambda _: self._new_page())
        self.first_checkpoint = Checkpoint(0, self._blank)
        tokenizer = Tokenizer.from_file(str(placed.bundle.folder / "tokenizer.json"))
        pieces = (tokenizer.id_to_token(index) or "" for index in range(self._blank))
        self.vocabulary = Vocabulary(
            ["" if piece.startswith(("<", " ")) else piece.replace("▁", " ") for piece in pieces]
        )

    def recognize(self, requests: Sequence[WindowRequest]) -> list[Recognized]:
        by_page: dict[int | None, list[WindowRequest]] = defaultdict(list)
        for request in requests:
            by_page[request.window.slot // self._page_slots if request.live else None].append(request)
        results: dict[WindowRequest, Recognized] = {}
        for page, own in by_page.items():
            with stopwatch.timing("encoder"):
                encoded = self.encode_whole(own) if page is None else self._encode_live(self._page(page), own)
            with stopwatch.timing("transducer"):
                results.update(zip(own, self._decode(encoded, own), strict=True))
        return [results[request] for request in requests]

    def encode_whole(self, requests: Sequence[WindowRequest]) -> Encoded:
        """For the encoder, a whole utterance is a large enough batch by itself."""
        *first_rows, rows = 0, *accumulate(request.window.frames for request in requests)
        table, step = self._tables(rows, len(requests))
        for request, first_row in zip(requests, first_rows, strict=True):
            frames = request.window.frames
            # Nothing reads these caches later, so all the layers write to the first one's.
            shapes = list(self._shape.caches(frames).items())
            first_layer = shapes[: len(shapes) // self._shape.layers]
            scratch = [self._encoder.zeros(name, [1, *shape]) for name, shape in first_layer]
            caches = {name: scratch[index % len(scratch)] for index, (name, _) in enumerate(shapes)}
            encode = self._encoder.bind(caches | {"encoded": table})
            self._run(encode, [request.window], frames, self._strength * request.adapted, [first_row])
        return Encoded(table, step, first_rows, list(range(len(requests))))

    def _encode_live(self, page: _Page, requests: list[WindowRequest]) -> Encoded:
        """Encoding moves a slot's convolution on, so a window that comes again after a failure is not encoded again."""
        windows = {request.window.slot % self._page_slots: request.window for request in requests}
        waiting = [slot for slot, window in windows.items() if page.windows.get(slot) is not window]
        count = -(-len(waiting) // (BUCKET_WINDOWS if self._device.bucketed else BATCH_WINDOWS))
        for index in range(count):
            slots = waiting[index * len(waiting) // count : (index + 1) * len(waiting) // count]
            batch = [replace(windows[slot], slot=slot) for slot in slots]
            self._run(page.encode, batch, RING_FRAMES, self._strength, [slot * RING_FRAMES for slot in slots])
            page.windows.update({slot: windows[slot] for slot in slots})
        return Encoded(page.table, page.step, [slot * RING_FRAMES for slot in windows], list(windows))

    def _decode(self, encoded: Encoded, requests: list[WindowRequest]) -> list[Recognized]:
        searches = []
        for request, first_row, slot in zip(requests, encoded.first_rows, encoded.slots, strict=True):
            window = request.window
            frames = range(window.start, window.start + window.frames)
            border = window.start + window.leaving
            searches.append(Search(frames, first_row, slot, border, request.checkpoint, request.biasing))
        decode_greedily(encoded.step, searches, self._blank)
        return [Recognized(search.tokens, search.checkpoint) for search in searches]

    def _tables(self, rows: int, searches: int) -> tuple[Stored, Call]:
        table = self._encoder.zeros("encoded", [rows, self._settings["joint_width"]])
        states = self._transducer.zeros("states", [state_rows(searches), *self._settings["state"]])
        return table, self._transducer.bind({"encoded": table, "states": states})

    def _new_page(self) -> _Page:
        """On a CPU, slots that were never used take no memory."""
        shapes = self._shape.caches(RING_FRAMES)
        caches = {name: self._encoder.zeros(name, [self._page_slots, *shape]) for name, shape in shapes.items()}
        table, step = self._tables(self._page_slots * RING_FRAMES, self._page_slots)
        return _Page(self._encoder.bind(caches | {"encoded": table}), table, step, {})

    def _run(self, encode: Call, windows: list[Window], ring: int, adapted: float, first_rows: list[int]) -> None:
        feeds = encoder_feeds(windows, self._shape, ring, adapted, self._device.padded)
        rows = [first + np.arange(window.frames) for window, first in zip(windows, first_rows, strict=True)]
        encode(feeds | {"rows": np.concatenate(rows)[:, None]})
