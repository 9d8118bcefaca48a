"""An encoder's inputs for a batch of windows. Training and serving both build them here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from booth.arrays import Feeds, Floats, Indices
from booth.audio.features import MEL_BINS, MELS_PER_FRAME
from booth.decoding.inputs import aligned
from booth.inference.packing import Packing, additive_mask

MAX_FRAMES = 384  # the longest window: the position table reaches this far each way


@dataclass(frozen=True)
class EncoderShape:
    """The sizes of an encoder, which give those of its caches."""

    layers: int
    heads: int
    width: int
    conv_reach: int  # frames that the depthwise convolution sees on each side
    primer_slots: int
    attends: bool = True

    def caches(self, ring: int) -> dict[str, tuple[int, ...]]:
        """The shape of one slot of each cache, in the order that the encoder takes them."""
        attention = (self.heads, ring, self.width // self.heads)
        kinds: dict[str, tuple[int, ...]] = {"keys": attention, "values": attention} if self.attends else {}
        kinds["conv"] = self.conv_reach, self.width
        return {f"{kind}_{layer}": shape for layer in range(self.layers) for kind, shape in kinds.items()}


@dataclass(frozen=True)
class Window:
    """The frames that one pass of the encoder takes."""

    features: Floats  # [mels, mel bins]; it may begin with a frame of overlap
    frames: int
    slot: int
    start: int = 0  # frames before the window, which are in the slot's caches
    leaving: int = 0  # frames that the next window no longer holds

    @classmethod
    def whole(cls, features: Floats, slot: int) -> Window:
        return cls(features, -(-len(features) // MELS_PER_FRAME), slot)


def encoder_feeds(
    windows: Sequence[Window], shape: EncoderShape, ring: int, adapted: float, padded: Callable[[int], int] = int
) -> Feeds:
    """`adapted` scales the adapter's change of each layer's output. At 0 the encoder is exactly the pretrained one.

    `padded` rounds up the sizes that the convolutions see, since a GPU plans them anew for each shape.
    """
    packing = Packing([window.frames for window in windows], shape.heads)
    slots = np.array([window.slot for window in windows])
    starts = np.array([window.start for window in windows])
    return {
        **_feature_feeds(windows, packing, padded),
        **packing.feeds(),
        "slots": slots,
        "slot_writes": slots[:, None],
        "writes": packing.writes(slots[packing.sequence], (starts[packing.sequence] + packing.position) % ring),
        **_attention_feeds(starts, packing, ring, shape.primer_slots, adapted > 0),
        **_convolution_feeds(windows, packing, shape.conv_reach, padded),
        "adapted": np.array([adapted], np.float32),
    }


def utterance_feeds(
    features: Sequence[Floats], shape: EncoderShape, width: int | None = None, padded: Callable[[int], int] = int
) -> Feeds:
    """For an encoder of whole utterances, which has no caches and no adapter. `width` fixes that of attention."""
    windows = [Window.whole(own, slot=0) for own in features]
    lengths = [window.frames for window in windows]
    packing = Packing(lengths, shape.heads, width or aligned(max(lengths)))
    attention = _attention_feeds(np.zeros(len(windows), np.int64), packing, packing.width)
    convolution = _convolution_feeds(windows, packing, shape.conv_reach, padded)
    return {
        **_feature_feeds(windows, packing, padded),
        **packing.feeds(),
        "reach": attention["reach"],
        "distances": attention["distances"],
        "source_mask": attention["mask"],
        "conv_line": np.minimum(convolution["conv_line"], sum(lengths)),  # no cached rows lie before the zeros
        "conv_rows": convolution["conv_rows"],
    }


def _feature_feeds(windows: Sequence[Window], packing: Packing, padded: Callable[[int], int]) -> Feeds:
    mels = padded(max(len(window.features) for window in windows))
    features = np.zeros((padded(len(windows)), mels, MEL_BINS), np.float32)
    for row, window in zip(features, windows, strict=False):
        row[: len(window.features)] = window.features
    subsampled = np.array([-(-len(window.features) // MELS_PER_FRAME) for window in windows])
    first_frame = np.arange(len(windows)) * -(-mels // MELS_PER_FRAME) + subsampled - packing.lengths
    return {"features": features, "frames": first_frame[packing.sequence] + packing.position}


def _attention_feeds(
    starts: Indices, packing: Packing, ring: int, primer_slots: int = 0, sees_primer: bool = False
) -> Feeds:
    # Frame f lives at place f % ring, so each place holds the newest frame that maps to it.
    newest = (starts + packing.lengths - 1)[:, None]
    held = newest - (newest - np.arange(ring)) % ring
    distances = (starts[:, None] + packing.grid)[:, :, None] - held[:, None, :]
    distances = np.minimum(distances, MAX_FRAMES - 1)
    nearest = int(distances.min())
    primer_visible = np.full((len(starts), primer_slots), sees_primer)
    return {
        "reach": np.arange(nearest, distances.max() + 1) + MAX_FRAMES - 1,
        "distances": (distances - nearest).astype(np.int32)[:, None],
        "mask": additive_mask(np.concatenate([held >= 0, primer_visible], axis=1))[:, None, None],
    }


def _convolution_feeds(windows: Sequence[Window], packing: Packing, reach: int, padded: Callable[[int], int]) -> Feeds:
    """Lays the windows end to end for one convolution, each between its cached frames and zeros.

    The graph gathers that line from the packed rows, then each window's cached rows, then one row of zeros.
    """
    rows = len(packing.sequence)
    zeros = np.full(reach, rows + reach * len(windows))
    pieces = []
    for index, (window, first) in enumerate(zip(windows, packing.starts, strict=True)):
        cached = rows + index * reach + np.arange(reach) if window.start else zeros
        pieces += [cached, first + np.arange(window.frames), zeros]
    offsets = packing.starts + 2 * reach * np.arange(len(windows))
    leaving = np.array([window.leaving for window in windows])
    line = np.concatenate(pieces)
    return {
        "conv_line": np.pad(line, (0, padded(len(line)) - len(line)), constant_values=zeros[0]),
        "conv_rows": offsets[packing.sequence] + packing.position,
        "conv_kept": (offsets + leaving)[:, None] + np.arange(reach),
    }
