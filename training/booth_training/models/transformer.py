"""The Transformer of Li and Tuo (2022), laid out as Marian's, so that it also loads OPUS-MT checkpoints."""

from collections.abc import Callable
from typing import Any, Literal

import torch
from pydantic import BaseModel, ConfigDict, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from booth.decoding.inputs import DecoderShape
from booth_training.models.layers import Projection
from booth_training.models.seq2seq import (
    Decoder,
    Embedding,
    Heads,
    Reading,
    Seq2Seq,
    SourceInputs,
    TargetInputs,
    causal_mask,
)

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "swish": functional.silu,
    "silu": functional.silu,
    "gelu": functional.gelu,
}


class TransformerSize(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Literal["transformer"] = "transformer"
    width: PositiveInt
    heads: PositiveInt
    feed_forward: PositiveInt
    encoder_layers: PositiveInt
    decoder_layers: PositiveInt
    dropout: float = 0.1
    activation: Literal["relu", "swish", "silu", "gelu"] = "relu"
    scaled_embedding: bool = True


class Residual(nn.Module):
    """A block's last projection, added to the block's input and then normalized."""

    def __init__(self, inputs: int, size: TransformerSize) -> None:
        super().__init__()
        self.output = Projection.new(inputs, size.width)
        self.norm = nn.LayerNorm(size.width)
        self.dropout = nn.Dropout(size.dropout)

    def forward(self, rows: Tensor, inner: Tensor) -> Tensor:
        return self.norm.forward(rows + self.dropout(self.output(inner)))


class Layer(nn.Module):
    def __init__(self, size: TransformerSize, reads_source: bool) -> None:
        super().__init__()
        self.own, self.after_own = Projection.new(size.width, 3 * size.width), Residual(size.width, size)
        if reads_source:
            self.query, self.after_source = Projection.new(size.width, size.width), Residual(size.width, size)
        self.widen, self.after_feed = Projection.new(size.width, size.feed_forward), Residual(size.feed_forward, size)
        self.activation = ACTIVATIONS[size.activation]

    def feed_forward(self, rows: Tensor) -> Tensor:
        return self.after_feed.forward(rows, self.activation(self.widen(rows)))


class TransformerEncoder(nn.Module):
    def __init__(self, embedding: Embedding, size: TransformerSize, heads: Heads) -> None:
        super().__init__()
        self.embed, self.heads = embedding, heads
        self.layers: Any = nn.ModuleList(Layer(size, reads_source=False) for _ in range(size.encoder_layers))
        self.memory: Any = nn.ModuleList(Projection.new(size.width, size.width) for _ in range(2 * size.decoder_layers))

    def forward(self, inputs: SourceInputs) -> list[Tensor]:
        rows = self.embed(inputs)
        for layer in self.layers:
            mixed = self.heads.among_sources(layer.own(rows), inputs.source_mask, inputs)
            rows = layer.feed_forward(layer.after_own(rows, mixed))
        return [self.heads.spread(projection(rows), inputs) for projection in self.memory]


class TransformerDecoder(Decoder):
    def __init__(self, embedding: Embedding, size: TransformerSize, heads: Heads) -> None:
        super().__init__()
        self.embed, self.heads = embedding, heads
        self.layers: Any = nn.ModuleList(Layer(size, reads_source=True) for _ in range(size.decoder_layers))
        self.logit_bias = nn.Parameter(torch.zeros(len(embedding.embedding)))
        self.head: Projection | None = None

    def untie(self, head: Tensor | None = None) -> None:
        """For export, which quantizes a product's matrix by column and an embedding by row."""
        self.head = Projection(
            (self.embed.embedding if head is None else head).detach().clone(), self.logit_bias.detach()
        )

    def read(self, inputs: TargetInputs, memory: list[Tensor], caches: list[Tensor]) -> Reading:
        rows, mask = self.embed(inputs), causal_mask(inputs)
        updated, attentions = [], []
        for index, layer in enumerate(self.layers):
            pair = slice(2 * index, 2 * index + 2)
            mixed, written = self.heads.among_targets(layer.own(rows), caches[pair], mask, inputs)
            rows = layer.after_own(rows, mixed)
            mixed, attention = self.heads.attend(layer.query(rows), memory[pair], inputs.source_mask, inputs)
            rows = layer.feed_forward(layer.after_source(rows, mixed))
            updated += written
            attentions.append(attention)
        return Reading(rows, attentions, updated)

    def logits(self, rows: Tensor) -> Tensor:
        return self.head.forward(rows) if self.head else functional.linear(rows, self.embed.embedding, self.logit_bias)


class Transformer(Seq2Seq):
    """Post-norm layers, with one embedding for both languages and the output. Attention's scale is in its weights."""

    encoder: TransformerEncoder
    decoder: TransformerDecoder

    def __init__(
        self, size: TransformerSize, vocabulary: int, start_token: int, end_token: int, source_vocabulary: int = 0
    ) -> None:
        """`source_vocabulary` gives the encoder an embedding of its own."""
        super().__init__()
        heads, embedding = Heads(size.heads, size.width // size.heads), Embedding(vocabulary, size.width, size.dropout)
        source_embedding = Embedding(source_vocabulary, size.width, size.dropout) if source_vocabulary else embedding
        embedding.scale = source_embedding.scale = embedding.scale if size.scaled_embedding else 1
        self.shape = DecoderShape(2 * size.decoder_layers, 2 * size.decoder_layers, *heads, start_token, end_token)
        self.encoder = TransformerEncoder(source_embedding, size, heads)
        self.decoder = TransformerDecoder(embedding, size, heads)
        for layer in *self.encoder.layers, *self.decoder.layers:
            layer.own.matrix.data[:, : size.width] *= heads.size**-0.5
        for layer in self.decoder.layers:
            layer.query.matrix.data *= heads.size**-0.5
