"""The two graphs of an encoder-decoder: the encoder, and the decoder with its caches."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from booth.arrays import Feeds, Indices
from booth.decoding.inputs import target_feeds
from booth.inference.graph import UPDATED
from booth_export.graphs import GraphSpec
from booth_training.models.canary import Canary
from booth_training.models.layers import as_tensors
from booth_training.models.seq2seq import Seq2Seq, TargetInputs
from booth_training.models.whisper import Whisper

RESULTS = "best", "attention"
VARYING = {"features": [0, 2], "spread": [0, 2], "places": [0, 1], "source_mask": [0, 3]}


@torch.no_grad()
def encoder_and_decoder(
    model: Seq2Seq | Whisper | Canary,
    source_inputs: Callable[..., object],
    source: Feeds,
    reads: Sequence[list[int]],
    results: Sequence[str] = RESULTS,
    sources: Indices | None = None,
    axes: Mapping[str, list[int]] = VARYING,
) -> list[GraphSpec]:
    """`source` and `reads` are an example batch of the encoder's feeds and of the decoder's tokens.

    With each read's place in that batch as `sources`, the decoder is one whose sequences share their sources. `axes`
    are those of each input that vary, where more than the first does.
    """
    shape = model.shape
    memory, caches = shape.memory_names, shape.cache_names

    def encode(inputs: dict[str, Tensor]) -> list[Tensor]:
        return list(model.encoder(source_inputs(**inputs)))

    def decode(inputs: dict[str, Tensor]) -> list[Tensor]:
        named = TargetInputs(**{name: inputs[name] for name in TargetInputs._fields if name in inputs})
        return model.decoder.forward(named, [inputs[name] for name in memory], [inputs[name] for name in caches])

    def varying(name: str) -> list[int]:
        return [0, 2] if name in memory or name in caches else axes.get(name, [0])

    zeros, capacity = np.zeros(len(reads), np.int64), max(map(len, reads)) + 5
    target = target_feeds(reads, zeros, zeros + 1, shape.heads, capacity, sources)
    target["source_mask"] = source["source_mask"]
    target |= {name: tensor.numpy() for name, tensor in zip(memory, encode(as_tensors(source)), strict=True)}
    target |= {name: np.zeros(shape.of(len(reads), capacity), np.float32) for name in caches}
    outputs = [*results, *(UPDATED + name for name in caches)]
    return [
        GraphSpec("encoder", model.encoder, encode, memory, [], varying, [source]),
        GraphSpec("decoder", model.decoder, decode, outputs, memory + caches, varying, [target], replays=True),
    ]
