"""The Parakeet graphs, and the slots that hold live streams' caches."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from tokenizers import Tokenizer

from booth.arrays import Floats
from booth.audio.features import utterance_features
from booth.audio.gate import Frame
from booth.engine.bundle import Bundle
from booth.engine.graph import BoundGraph, Graph
from booth.errors import Overloaded
from booth.recognition.transducer import Checkpoint, Search, Token, decode_greedily
from booth.recognition.windows import RING_FRAMES, EncoderShape, Window, encoder_feeds
from booth.recognition.words import Vocabulary, Word

BATCH_WINDOWS = 6  # more are no faster on a CPU, and take more memory


@dataclass
class Job:
    """A window to recognize from `checkpoint`, which then moves to where the next window starts."""

    window: Window
    checkpoint: Checkpoint
    live: bool
    adapted: bool = True
    tokens: list[Token] = field(default_factory=list)


class Recognizer:
    def __init__(self, bundle: Bundle, slots: int) -> None:
        bundle.verify()
        settings = bundle.manifest.settings
        self._shape = EncoderShape(**settings["encoder"])
        self._encoder = Graph(bundle.folder / "encoder.onnx")
        self._transducer = Graph(bundle.folder / "transducer.onnx")
        self._strength: float = settings["adapter_strength"]
        self._blank = settings["blank"]
        self.first_checkpoint = Checkpoint(0, self._blank, np.zeros(settings["state"], np.float32))
        tokenizer = Tokenizer.from_file(str(bundle.folder / "tokenizer.json"))
        pieces = (tokenizer.id_to_token(index) or "" for index in range(self._blank))
        self.vocabulary = Vocabulary(["" if piece.startswith("<") else piece.replace("▁", " ") for piece in pieces])
        self._slots = slots
        self._free = set(range(slots))

    def take_slot(self) -> int:
        if not self._free:
            raise Overloaded(f"All {self._slots} streams that this server allows are in use")
        slot = min(self._free)  # slots that were never used take no memory
        self._free.remove(slot)
        return slot

    def release_slot(self, slot: int) -> None:
        self._free.add(slot)

    def whole_job(self, frames: Sequence[Frame], adapted: bool) -> Job:
        features = utterance_features(np.concatenate([frame.samples for frame in frames]))
        return Job(Window.whole(features, slot=0), self.first_checkpoint, live=False, adapted=adapted)

    def words(self, job: Job) -> list[Word]:
        """Recognizes one job now, outside any batch."""
        self.decode([job], self.encode([job]))
        return self.vocabulary.words(job.tokens)

    def encode(self, jobs: Sequence[Job]) -> list[Floats]:
        """Live windows go in shared batches. A whole utterance is a large enough batch by itself."""
        waiting = [job.window for job in jobs if job.live]
        encoded = []
        count = -(-len(waiting) // BATCH_WINDOWS)
        for index in range(count):
            windows = waiting[index * len(waiting) // count : (index + 1) * len(waiting) // count]
            (rows,) = self._live_encoder(encoder_feeds(windows, self._shape, RING_FRAMES, self._strength))
            encoded += np.split(rows, np.cumsum([window.frames for window in windows[:-1]], dtype=int))
        live = iter(encoded)
        return [next(live) if job.live else self._encode_whole(job) for job in jobs]

    def decode(self, jobs: Sequence[Job], encoded: Sequence[Floats]) -> None:
        searches = [
            Search(rows, job.window.start, job.window.start + job.window.leaving, job.checkpoint)
            for job, rows in zip(jobs, encoded, strict=True)
        ]
        found = decode_greedily(self._transducer, searches, self._blank)
        for job, search, tokens in zip(jobs, searches, found, strict=True):
            job.tokens, job.checkpoint = tokens, search.checkpoint

    @cached_property
    def _live_encoder(self) -> BoundGraph:
        shapes = self._shape.caches(RING_FRAMES)
        return BoundGraph(self._encoder, {name: np.zeros((self._slots, *shapes[name]), np.float32) for name in shapes})

    def _encode_whole(self, job: Job) -> Floats:
        window = job.window
        # Nothing reads these caches later, so all the layers write to the same three.
        shapes = self._shape.caches(window.frames)
        scratch = [np.zeros((1, *shape), np.float32) for shape in list(shapes.values())[:3]]
        encoder = BoundGraph(self._encoder, {name: scratch[index % 3] for index, name in enumerate(shapes)})
        return encoder(encoder_feeds([window], self._shape, window.frames, self._strength * job.adapted))[0]
