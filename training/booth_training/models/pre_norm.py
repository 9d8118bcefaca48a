"""The pre-norm Transformer layers of the speech models, Whisper and Canary."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from booth_training.models.checkpoints import Weights
from booth_training.models.layers import Projection, layer_norm, take, take_cells
from booth_training.models.seq2seq import Heads, Inputs, TargetInputs, causal_mask


class Block(nn.Module):
    """A norm and a projection before attention or an activation, and a projection after it."""

    def __init__(self, norm: Weights, expand: Projection, output: Projection) -> None:
        super().__init__()
        self.norm = layer_norm(norm)
        self.expand = expand
        self.output = output

    @classmethod
    def of_attention(cls, norm: Weights, weights: Weights, heads: Heads, parts: Sequence[str], output: str) -> Block:
        """The first of the `parts` gives the queries, and takes attention's scale."""
        expand = Projection.load(weights, *parts, first_scale=heads.size**-0.5)
        return cls(norm, expand, Projection.load(weights, output))

    @classmethod
    def of_feed_forward(cls, norm: Weights, weights: Weights) -> Block:
        return cls(norm, Projection.load(weights, "fc1"), Projection.load(weights, "fc2"))

    def forward(self, rows: Tensor) -> Tensor:
        return self.expand.forward(self.norm(rows))


class PreNormLayer(nn.Module):
    """Attention among its own rows, in a decoder then to the source, and a feed-forward block."""

    def __init__(self, own: Block, source: Block | None, feed: Block, activation: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.own = own
        self.source = source
        self.feed = feed
        self.activation = activation

    def feed_forward(self, rows: Tensor) -> Tensor:
        return rows + self.feed.output.forward(self.activation(self.feed(rows)))


class Memory(nn.Module):
    """The keys and values that each of a decoder's layers makes of the encoder's rows."""

    def __init__(self, decoder: Weights, layers: int, heads: Heads) -> None:
        super().__init__()
        self.heads = heads
        self.projections = nn.ModuleList(
            Projection.load(decoder.under(f"layers.{index}.encoder_attn"), part)
            for index in range(layers)
            for part in ("k_proj", "v_proj")
        )

    def forward(self, rows: Tensor, inputs: Inputs) -> list[Tensor]:
        return [self.heads.spread(projection(rows), inputs) for projection in self.projections]


class DecoderStack(nn.Module):
    """A decoder's layers. `aligning` lists the (layer, head) pairs whose attention follows the audio."""

    shares: Tensor

    def __init__(self, layers: Sequence[PreNormLayer], heads: Heads, aligning: Sequence[Sequence[int]]) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(layers)
        self.heads = heads
        self.aligning_layers = {layer for layer, _ in aligning}
        self.register_buffer("shares", torch.zeros(len(layers), heads.number, 1, 1))
        for layer, head in aligning:
            self.shares[layer, head] = 1 / len(aligning)

    def forward(
        self, rows: Tensor, inputs: TargetInputs, memory: list[Tensor], caches: list[Tensor]
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """The scored rows, the aligning heads' mean attention for each, and the updated caches."""
        mask = causal_mask(inputs)
        updated = []
        attentions = []
        for index, layer in enumerate(self.layers):
            pair = slice(2 * index, 2 * index + 2)
            mixed, written = self.heads.among_targets(layer.own(rows), caches[pair], mask, inputs)
            rows = rows + layer.own.output(mixed)
            mixed, attention = self.heads.attend(layer.source(rows), memory[pair], inputs.source_mask, inputs.to_source)
            rows = layer.feed_forward(rows + layer.source.output(mixed))
            updated += written
            if index in self.aligning_layers:
                attentions.append(attention * self.shares[index])
        alignment = take_cells(sum(attentions[1:], attentions[0]), inputs.scored_cells).float()
        return take(rows, inputs.scored), alignment, updated
