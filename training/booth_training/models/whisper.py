"""Whisper (Radford et al. 2022), read from a checkpoint as `transformers` saves it."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from booth.decoding.inputs import DecoderShape
from booth.inference.packing import MASKED
from booth_training.models.checkpoints import Pretrained, Weights
from booth_training.models.layers import Projection, layer_norm, take
from booth_training.models.pre_norm import Block, DecoderStack, Memory, PreNormLayer
from booth_training.models.seq2seq import Heads, TargetInputs


class SpeechInputs(NamedTuple):
    """Built by `booth.families.whisper.inputs`."""

    features: Tensor  # [sequences, mel bins, mels]
    frames: Tensor  # [rows]: the output of the convolutions that each row starts from
    positions: Tensor  # [rows]
    spread: Tensor
    collect: Tensor
    source_mask: Tensor  # [sequences, 1, 1, width]: the log of the positions that each row stands for


def _loaded(module: nn.Module, weights: Weights) -> nn.Module:
    module.load_state_dict({name: weights[name] for name in ("weight", "bias")})
    return module


def _layer(weights: Weights, heads: Heads, reads_source: bool) -> PreNormLayer:
    def attention(name: str, *parts: str) -> Block:
        return Block.of_attention(weights.under(f"{name}_layer_norm"), weights.under(name), heads, parts, "out_proj")

    own = attention("self_attn", "q_proj", "k_proj", "v_proj")
    source = attention("encoder_attn", "q_proj") if reads_source else None
    return PreNormLayer(own, source, Block.of_feed_forward(weights.under("final_layer_norm"), weights), functional.gelu)


class WhisperEncoder(nn.Module):
    places: Tensor

    def __init__(self, weights: Weights, config: dict[str, Any], heads: Heads) -> None:
        super().__init__()
        own, self.width, self.heads = weights.under("encoder"), config["d_model"], heads
        self.first = _loaded(nn.Conv1d(config["num_mel_bins"], self.width, 3, padding=1), own.under("conv1"))
        self.second = _loaded(nn.Conv1d(self.width, self.width, 3, stride=2, padding=1), own.under("conv2"))
        self.register_buffer("places", own["embed_positions.weight"])
        self.layers: Any = nn.ModuleList(
            _layer(own.under(f"layers.{index}"), heads, reads_source=False) for index in range(config["encoder_layers"])
        )
        self.last_norm = layer_norm(own.under("layer_norm"))
        self.memory = Memory(weights.under("decoder"), config["decoder_layers"], heads)

    def forward(self, inputs: SpeechInputs) -> list[Tensor]:
        frames = functional.gelu(self.second(functional.gelu(self.first(inputs.features.to(self.places.dtype)))))
        rows = take(frames.mT.reshape(-1, self.width), inputs.frames) + take(self.places, inputs.positions)
        for layer in self.layers:
            mixed = self.heads.among_sources(layer.own(rows), inputs.source_mask, inputs)
            rows = layer.feed_forward(rows + layer.own.output(mixed))
        return self.memory.forward(self.last_norm(rows), inputs)


class WhisperDecoder(nn.Module):
    embedding: Tensor
    places: Tensor
    banned: Tensor

    def __init__(self, weights: Weights, config: dict[str, Any], generation: dict[str, Any], heads: Heads) -> None:
        super().__init__()
        own = weights.under("decoder")
        count = config["decoder_layers"]
        self.register_buffer("embedding", own["embed_tokens.weight"])
        self.register_buffer("places", own["embed_positions.weight"])
        # The tokens after the end token are labels, and those after them timestamps, which Booth doesn't use.
        written = generation["eos_token_id"] + 1
        self.outputs = [written, generation["no_timestamps_token_id"] - written]
        self.norm = layer_norm(own.under("layer_norm"))
        self.expand = Projection(self.embedding[: sum(self.outputs)].clone())
        self.register_buffer("banned", torch.zeros(written))
        self.banned[[token for token in generation["suppress_tokens"] if token < written]] = MASKED
        upper_half = [(layer, head) for layer in range(count // 2, count) for head in range(heads.number)]
        layers = [_layer(own.under(f"layers.{index}"), heads, reads_source=True) for index in range(count)]
        self.stack = DecoderStack(layers, heads, generation.get("alignment_heads") or upper_half)

    def forward(self, inputs: TargetInputs, memory: list[Tensor], caches: list[Tensor]) -> list[Tensor]:
        """For each scored row: the best next token, the attention of the heads that follow the audio, the token's
        probability, and the logits of the labels. Then the updated caches."""
        rows = take(self.embedding, inputs.tokens) + take(self.places, inputs.positions)
        scored, attention, updated = self.stack(rows, inputs, memory, caches)
        logits, labels = self.expand(self.norm(scored)).split(self.outputs, dim=1)
        logits = logits + self.banned
        return [logits.argmax(1), attention, logits.softmax(1).amax(1).float(), labels.float(), *updated]


class Whisper(nn.Module):
    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__()
        config, weights = pretrained.config, pretrained.weights().under("model")
        self.generation = generation = pretrained.json("generation_config.json")
        heads = Heads(config["decoder_attention_heads"], config["d_model"] // config["decoder_attention_heads"])
        ends = generation["decoder_start_token_id"], generation["eos_token_id"]
        self.shape = DecoderShape(2 * config["decoder_layers"], 2 * config["decoder_layers"], *heads, *ends)
        self.encoder = WhisperEncoder(weights, config, heads)
        self.decoder = WhisperDecoder(weights, config, generation, heads)
