"""T5 on packed rows. The decoder takes any number of new tokens per sequence, so it both checks drafts and steps."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from booth.engine.packing import MASKED
from booth.errors import ModelUnavailable
from booth_training.models.checkpoints import Pretrained, Weights
from booth_training.models.layers import Projection, collect_heads, put, spread_heads, take


class SourceInputs(NamedTuple):
    """Built by `booth.translation.greedy`, like `TargetInputs`."""

    tokens: Tensor  # [rows]
    spread: Tensor
    collect: Tensor
    span: Tensor  # [width]: 0, 1, 2...
    source_mask: Tensor  # [sequences, 1, 1, width]


class TargetInputs(NamedTuple):
    tokens: Tensor  # [rows]
    spread: Tensor
    collect: Tensor
    writes: Tensor  # [rows, heads, 3]
    places: Tensor  # [sequences, width]: each query's position in its translation
    span: Tensor  # [cache length]: 0, 1, 2...
    source_mask: Tensor
    scored: Tensor  # the rows whose next token is wanted


def _norm(weight: Tensor, config: dict[str, Any]) -> nn.RMSNorm:
    norm = nn.RMSNorm(len(weight), eps=config["layer_norm_epsilon"])
    norm.load_state_dict({"weight": weight})
    return norm.requires_grad_(False)


class PositionBias(nn.Module):
    """T5's bucketed bias as a table by distance. A causal one also masks the future, and so any rejected draft."""

    table: Tensor

    def __init__(self, weights: Weights, config: dict[str, Any], causal: bool) -> None:
        super().__init__()
        by_bucket = weights["block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        self.reach = config.get("relative_attention_max_distance", 128)
        ahead = torch.arange(-self.reach, self.reach + 1)
        count = len(by_bucket) if causal else len(by_bucket) // 2
        exact, distance = count // 2, ahead.abs()
        far = (distance.clamp(min=exact) / exact).log() / math.log(self.reach / exact) * (count - exact)
        buckets = torch.where(distance < exact, distance, (exact + far.long()).clamp(max=count - 1))
        if causal:
            self.register_buffer("table", by_bucket[buckets].masked_fill(ahead[:, None] > 0, MASKED))
        else:
            self.register_buffer("table", by_bucket[buckets + count * (ahead > 0)])

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        """Positions [sequences, queries] and [keys] to [sequences, heads, queries, keys]."""
        ahead = (keys - queries[:, :, None]).clamp(-self.reach, self.reach)
        return take(self.table, ahead + self.reach).permute(0, 3, 1, 2)


class Attention(nn.Module):
    """`own` names the projections of the layer's own rows: "qkv", or "q" where it attends to the source."""

    def __init__(self, weights: Weights, name: str, own: str, config: dict[str, Any]) -> None:
        super().__init__()
        self.heads, self.head_size = config["num_heads"], config["d_kv"]
        self.norm = _norm(weights["layer_norm.weight"], config)
        self.expand = Projection(torch.cat([weights[f"{name}.{part}.weight"] for part in own]))
        self.output = Projection(weights[f"{name}.o.weight"])

    def project(self, rows: Tensor) -> Tensor:
        return self.expand.forward(self.norm(rows))

    def split(self, projected: Tensor, parts: int) -> list[Tensor]:
        return list(projected.reshape(-1, parts * self.heads, self.head_size).split(self.heads, dim=1))

    def forward(
        self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor, inputs: SourceInputs | TargetInputs
    ) -> tuple[Tensor, Tensor]:
        """The output, and the weights of attention."""
        attention = (spread_heads(queries, inputs.spread, self.head_size) @ keys.mT + bias).softmax(dim=3)
        return self.output(collect_heads(attention @ values, inputs.collect, self.heads, self.head_size)), attention


class FeedForward(nn.Module):
    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__()
        self.norm = _norm(weights["layer_norm.weight"], config)
        self.expand = Projection(weights["DenseReluDense.wi.weight"])
        self.contract = Projection(weights["DenseReluDense.wo.weight"])

    def forward(self, rows: Tensor) -> Tensor:
        return self.contract.forward(self.expand(self.norm(rows)).relu())


class EncoderLayer(nn.Module):
    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__()
        self.attention = Attention(weights.under("layer.0"), "SelfAttention", "qkv", config)
        self.feed_forward = FeedForward(weights.under("layer.1"), config)

    def forward(self, rows: Tensor, bias: Tensor, inputs: SourceInputs) -> Tensor:
        queries, *others = self.attention.split(self.attention.project(rows), 3)
        keys, values = (spread_heads(part, inputs.spread, self.attention.head_size) for part in others)
        rows = rows + self.attention.forward(queries, keys, values, bias, inputs)[0]
        return rows + self.feed_forward.forward(rows)


class DecoderLayer(nn.Module):
    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__()
        self.attention = Attention(weights.under("layer.0"), "SelfAttention", "qkv", config)
        self.source_attention = Attention(weights.under("layer.1"), "EncDecAttention", "q", config)
        self.feed_forward = FeedForward(weights.under("layer.2"), config)

    def forward(
        self, rows: Tensor, bias: Tensor, inputs: TargetInputs, memory: list[Tensor], caches: list[Tensor]
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        queries, *new = self.attention.split(self.attention.project(rows), 3)
        caches = [put(cache, inputs.writes, part) for cache, part in zip(caches, new, strict=True)]
        rows = rows + self.attention(queries, *caches, bias, inputs)[0]
        queries = self.source_attention.project(rows)
        attended, attention = self.source_attention(queries, *memory, inputs.source_mask, inputs)
        rows = rows + attended
        return rows + self.feed_forward(rows), attention, caches


class T5Encoder(nn.Module):
    embedding: Tensor

    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__()
        self.head_size = config["d_kv"]
        self.register_buffer("embedding", weights["shared.weight"])
        self.bias = PositionBias(weights.under("encoder"), config, causal=False)
        self.layers = nn.ModuleList(
            EncoderLayer(weights.under(f"encoder.block.{i}"), config) for i in range(config["num_layers"])
        )
        self.norm = _norm(weights["encoder.final_layer_norm.weight"], config)
        self.memory = nn.ModuleList(
            Projection(weights[f"decoder.block.{i}.layer.1.EncDecAttention.{part}.weight"])
            for i in range(config["num_decoder_layers"])
            for part in "kv"
        )

    def forward(self, inputs: SourceInputs) -> list[Tensor]:
        """The keys and values that each decoder layer reads, [sequences, heads, width, head size]."""
        bias = self.bias(inputs.span[None], inputs.span) + inputs.source_mask
        rows = take(self.embedding, inputs.tokens)
        for layer in self.layers:
            rows = layer(rows, bias, inputs)
        rows = self.norm(rows)
        return [spread_heads(projection(rows), inputs.spread, self.head_size) for projection in self.memory]


class T5Decoder(nn.Module):
    embedding: Tensor

    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__()
        self.register_buffer("embedding", weights["shared.weight"])
        self.bias = PositionBias(weights.under("decoder"), config, causal=True)
        self.layers = nn.ModuleList(
            DecoderLayer(weights.under(f"decoder.block.{i}"), config) for i in range(config["num_decoder_layers"])
        )
        self.norm = _norm(weights["decoder.final_layer_norm.weight"], config)
        self.head = Projection(weights["shared.weight"] * config["d_model"] ** -0.5)

    def forward(self, inputs: TargetInputs, memory: list[Tensor], caches: list[Tensor]) -> list[Tensor]:
        """For each scored row, the best next token and its attention to the source. Then the updated caches."""
        bias = self.bias(inputs.places, inputs.span)
        rows = take(self.embedding, inputs.tokens)
        updated, attentions = [], []
        for index, layer in enumerate(self.layers):
            pair = slice(2 * index, 2 * index + 2)
            rows, attention, written = layer(rows, bias, inputs, memory[pair], caches[pair])
            updated += written
            attentions.append(attention)
        first = len(attentions) // 2  # the third quarter of the layers follows the source most closely
        first_attention, *others = attentions[first : first + max(1, len(attentions) // 4)]
        grid = sum(others, first_attention)
        attention = take(grid.reshape(-1, grid.shape[3]), take(inputs.collect, inputs.scored)).sum(1)
        return [self.head(self.norm(take(rows, inputs.scored))).argmax(1), attention, *updated]


class T5(nn.Module):
    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__()
        config, weights = pretrained.config, pretrained.weights()
        if config.get("feed_forward_proj", "relu") != "relu" or not config.get("tie_word_embeddings", True):
            raise ModelUnavailable(f"{pretrained.name} is a gated or untied T5. Booth reads the original layout only.")
        config.setdefault("num_decoder_layers", config["num_layers"])
        self.config = config
        self.encoder = T5Encoder(weights, config)
        self.decoder = T5Decoder(weights, config)
