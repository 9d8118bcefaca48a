"""Canary's two graphs. Clips of the same speech share one pass of the encoder, and one copy of its memory."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

from booth.audio.features import utterance_features
from booth.audio.vad import Frame, joined
from booth.decoding.batches import Batch, Bucket, Networks, TightBatch
from booth.decoding.greedy import decode_batch
from booth.decoding.requests import Decoded, Request
from booth.families.canary.vocabulary import PROMPT, Vocabulary
from booth.families.conformer.inputs import MAX_FRAMES, EncoderShape, utterance_feeds
from booth.inference.placement import PlacedBundle

CAPACITY = 400  # tokens of one sequence, with its prompt
MOST_TOKENS = CAPACITY - len(PROMPT)
# These bound a batch's memory: 64 kB for each frame, and as much for each token of each sequence.
BATCH_FRAMES = 1024
BATCH_SEQUENCES = 32
BUCKET_SEQUENCES = (1, 4, BATCH_SEQUENCES)


@dataclass(frozen=True, eq=False)
class Clip:
    """Up to `MAX_FRAMES` of speech, and what to write for it. The request's opening is the prompt."""

    frames: Sequence[Frame]
    request: Request


Group = list[Clip]  # of the same speech


def _groups(clips: Sequence[Clip]) -> list[Group]:
    """The longest first. A stream's targets cut their clips from one history, so they hold the very same frames."""
    by_speech: dict[tuple[int, ...], Group] = defaultdict(list)
    for clip in sorted(clips, key=lambda clip: -len(clip.frames)):
        by_speech[tuple(map(id, clip.frames))].append(clip)
    return [
        group[first : first + BATCH_SEQUENCES]
        for group in by_speech.values()
        for first in range(0, len(group), BATCH_SEQUENCES)
    ]


def _batches(groups: list[Group], most_frames: int) -> Iterator[list[Group]]:
    batch: list[Group] = []
    for group in groups:
        if batch:
            frames = (len(batch) + 1) * len(batch[0][0].frames)
            if frames > most_frames or sum(map(len, [*batch, group])) > BATCH_SEQUENCES:
                yield batch
                batch = []
        batch.append(group)
    if batch:
        yield batch


class Canary:
    """An encoder of whole utterances, on the greedy decoder."""

    def __init__(self, placed: PlacedBundle) -> None:
        self.vocabulary = Vocabulary(placed.bundle.folder)
        self._device = placed.device
        self._encoder_shape = EncoderShape(**placed.bundle.manifest.settings["encoder"])
        self._networks = Networks.load(placed)
        self._bucket = cache(partial(Bucket, self._networks, width=MAX_FRAMES, capacity=CAPACITY, has_one_source=True))

    def decode(self, clips: Sequence[Clip]) -> list[Decoded]:
        results: dict[Clip, Decoded] = {}
        for groups in _batches(_groups(clips), 0 if self._device.bucketed else BATCH_FRAMES):
            own = [clip for group in groups for clip in group]
            decoded = decode_batch(self._encode(groups), [clip.request for clip in own], self._networks.shape)
            results.update(zip(own, decoded, strict=True))
        return [results[clip] for clip in clips]

    def _encode(self, groups: list[Group]) -> Batch:
        features = [utterance_features(joined(group[0].frames)) for group in groups]
        sources = [index for index, group in enumerate(groups) for _ in group]
        if not self._device.bucketed:
            return TightBatch(self._networks, utterance_feeds(features, self._encoder_shape), sources)
        feeds = utterance_feeds(features, self._encoder_shape, MAX_FRAMES, self._device.padded)
        size = next(size for size in BUCKET_SEQUENCES if size >= len(sources))
        return self._bucket(size).start(feeds, len(sources))
