"""What every translation network shares. They work on packed rows, and a decoder takes any number of new tokens for
each sequence, so that one definition trains, checks drafts and steps."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from booth.decoding.inputs import DecoderShape, source_feeds, target_feeds
from booth.inference.packing import MASKED
from booth_training.models.layers import as_tensors, collect_heads, put, spread_heads, take, take_cells

MAX_POSITIONS = 1024


class SourceInputs(NamedTuple):
    """Built by `booth.decoding.inputs`, like `TargetInputs`."""

    tokens: Tensor  # [rows]
    positions: Tensor  # [rows]
    spread: Tensor
    collect: Tensor
    span: Tensor  # [width]: 0, 1, 2...
    source_mask: Tensor  # [sequences, 1, 1, width]


class Grid(NamedTuple):
    """Tables into and out of attention's padded grid."""

    spread: Tensor
    collect: Tensor


class TargetInputs(NamedTuple):
    tokens: Tensor  # [rows]
    positions: Tensor  # [rows]
    spread: Tensor
    collect: Tensor
    writes: Tensor  # [rows, heads, 3]
    places: Tensor  # [sequences, width]: each query's position in its translation
    span: Tensor  # [cache length]: 0, 1, 2...
    scored: Tensor  # the rows whose next token is wanted
    scored_cells: Tensor  # those rows' cells in `to_source`
    source_mask: Tensor
    # Where sequences share sources: a grid of [sources, heads, the rows of all of a source's sequences].
    shared_spread: Tensor | None = None
    shared_collect: Tensor | None = None

    @property
    def to_source(self) -> Grid:
        if self.shared_spread is None or self.shared_collect is None:
            return Grid(self.spread, self.collect)
        return Grid(self.shared_spread, self.shared_collect)


class Inputs(Protocol):
    @property
    def spread(self) -> Tensor: ...
    @property
    def collect(self) -> Tensor: ...


def sinusoids(positions: int, width: int) -> Tensor:
    """[positions, width]: the sines, then the cosines."""
    angles = torch.arange(positions)[:, None] * 10_000 ** -(torch.arange(0, width, 2) / width)
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class Embedding(nn.Module):
    sinusoids: Tensor

    def __init__(self, vocabulary: int, width: int, dropout: float, with_positions: bool = True) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(vocabulary, width) * width**-0.5)
        self.scale, self.with_positions, self.dropout = width**0.5, with_positions, nn.Dropout(dropout)
        self.register_buffer("sinusoids", sinusoids(MAX_POSITIONS, width), persistent=False)

    def forward(self, inputs: SourceInputs | TargetInputs) -> Tensor:
        rows = take(self.embedding, inputs.tokens) * self.scale
        return self.dropout.forward(rows + take(self.sinusoids, inputs.positions) if self.with_positions else rows)


def causal_mask(inputs: TargetInputs) -> Tensor:
    """It hides the future, and so any rejected draft that the caches still hold."""
    return ((inputs.span - inputs.places[:, :, None]).clamp(0, 1) * MASKED)[:, None]


class Heads(NamedTuple):
    """Multi-head attention, between the projections that each network makes in its own way."""

    number: int
    size: int

    def split(self, projected: Tensor, parts: int) -> list[Tensor]:
        return list(projected.reshape(-1, parts * self.number, self.size).split(self.number, dim=1))

    def spread(self, rows: Tensor, inputs: Inputs) -> Tensor:
        return spread_heads(rows, inputs.spread, self.size)

    def collect(self, grid: Tensor, inputs: Inputs) -> Tensor:
        return collect_heads(grid, inputs.collect, self.number, self.size)

    def attend(self, queries: Tensor, memory: Sequence[Tensor], bias: Tensor, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The mixed rows, and the weights of attention. `memory` is the keys and the values."""
        keys, values = memory
        weights = (self.spread(queries, inputs) @ keys.mT + bias.to(keys.dtype)).softmax(dim=3)
        return self.collect(weights @ values, inputs), weights

    def among_sources(self, projected: Tensor, bias: Tensor, inputs: Inputs) -> Tensor:
        """`projected` is each row's query, key and value."""
        queries, *memory = self.split(projected, 3)
        return self.attend(queries, [self.spread(part, inputs) for part in memory], bias, inputs)[0]

    def among_targets(
        self, projected: Tensor, caches: Sequence[Tensor], bias: Tensor, inputs: TargetInputs
    ) -> tuple[Tensor, list[Tensor]]:
        queries, *new = self.split(projected, 3)
        updated = [put(cache, inputs.writes, part) for cache, part in zip(caches, new, strict=True)]
        return self.attend(queries, updated, bias, inputs)[0], updated


class Reading(NamedTuple):
    rows: Tensor  # [rows, width]
    attentions: list[Tensor]  # to the source, by layer: [sequences, heads, width, source width]
    caches: list[Tensor]

    def alignment(self, cells: Tensor) -> Tensor:
        """[rows, source width]: the attention of the third quarter of the layers, which follows the source best."""
        first = len(self.attentions) // 2
        grid, *others = self.attentions[first : first + max(1, len(self.attentions) // 4)]
        return take_cells(sum(others, grid), cells).float()


class Decoder(nn.Module):
    def read(self, inputs: TargetInputs, memory: list[Tensor], caches: list[Tensor]) -> Reading:
        raise NotImplementedError

    def logits(self, rows: Tensor) -> Tensor:
        raise NotImplementedError

    def evidence(self, logits: Tensor) -> list[Tensor]:
        """What else a family's commit policy reads, for each row."""
        return []

    def forward(self, inputs: TargetInputs, memory: list[Tensor], caches: list[Tensor]) -> list[Tensor]:
        """For each scored row, the best next token, its attention to the source, and `evidence`. Then the caches."""
        reading = self.read(inputs, memory, caches)
        logits = self.logits(take(reading.rows, inputs.scored))
        return [logits.argmax(1), reading.alignment(inputs.scored_cells), *self.evidence(logits), *reading.caches]


class Seq2Seq(nn.Module):
    """`encoder` takes `SourceInputs`, and gives the memory that `decoder` reads."""

    shape: DecoderShape
    encoder: nn.Module
    decoder: Decoder

    def start(self, sources: Sequence[list[int]]) -> Decoding:
        inputs = SourceInputs(**as_tensors(source_feeds(sources, self.shape.heads), next(self.parameters()).device))
        return Decoding(self, self.encoder(inputs), inputs.source_mask)


class Decoding(NamedTuple):
    """Encoded sources, for training."""

    model: Seq2Seq
    memory: list[Tensor]
    mask: Tensor

    def select(self, sequences: Tensor) -> Decoding:
        return Decoding(self.model, [part[sequences] for part in self.memory], self.mask[sequences])

    def caches(self, capacity: int) -> list[Tensor]:
        shape = self.model.shape
        return [self.memory[0].new_zeros(shape.of(len(self.mask), capacity)) for _ in range(shape.caches)]

    def logits(
        self, reads: Sequence[list[int]], caches: list[Tensor] | None = None, starts: Sequence[int] | None = None
    ) -> Tensor:
        """[rows, vocabulary]: after each token read. Without gradients, `caches` are updated in place."""
        reading, _ = self._read(reads, caches, starts)
        return self.model.decoder.logits(reading.rows)

    def aligned_logits(self, reads: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
        """Also each row's attention to the source, [rows, source width]."""
        reading, inputs = self._read(reads, None, None)
        return self.model.decoder.logits(reading.rows), reading.alignment(inputs.scored_cells).detach()

    def _read(
        self, reads: Sequence[list[int]], caches: list[Tensor] | None, starts: Sequence[int] | None
    ) -> tuple[Reading, TargetInputs]:
        caches = caches or self.caches(max(map(len, reads)))
        zeros = np.zeros(len(reads), np.int64)
        feeds = target_feeds(reads, np.array(starts or zeros), zeros, self.model.shape.heads, caches[0].shape[2])
        inputs = TargetInputs(**as_tensors(feeds, self.mask.device), source_mask=self.mask)
        return self.model.decoder.read(inputs, self.memory, caches), inputs
