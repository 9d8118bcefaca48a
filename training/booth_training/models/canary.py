"""NVIDIA's Canary: Parakeet's encoder, and a Transformer decoder that is prompted with two languages."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from booth.decoding.inputs import DecoderShape
from booth.errors import ModelUnavailable
from booth_training.models.checkpoints import Pretrained, Weights
from booth_training.models.conformer import ConformerEncoder, conformer_shape
from booth_training.models.layers import Projection, layer_norm, take
from booth_training.models.pre_norm import Block, DecoderStack, Memory, PreNormLayer
from booth_training.models.recognizers import EncoderInputs
from booth_training.models.seq2seq import Heads, TargetInputs, sinusoids
from booth_training.models.transformer import ACTIVATIONS

# The (layer, head) pairs of canary-1b-v2 whose attention follows the audio. The others mostly rest on fixed frames.
ALIGNING_HEADS = (0, 5), (1, 1), (1, 4), (2, 7), (3, 1)


def utterance_inputs(source_mask: Tensor, **others: Tensor) -> EncoderInputs:
    """From `booth.families.conformer.inputs.utterance_feeds`, where one mask serves the encoder and the decoder."""
    return EncoderInputs(mask=source_mask, **others)


class CanaryEncoder(nn.Module):
    """From whole utterances to the decoder's memory of them."""

    def __init__(self, conformer: ConformerEncoder, memory: Memory) -> None:
        super().__init__()
        self.conformer = conformer
        self.memory = memory

    def forward(self, inputs: EncoderInputs) -> list[Tensor]:
        rows, _ = self.conformer(inputs, [])
        return self.memory.forward(rows, inputs)


def _layer(weights: Weights, heads: Heads, activation: str) -> PreNormLayer:
    def attention(norm: str, name: str, *parts: str) -> Block:
        return Block.of_attention(weights.under(norm), weights.under(name), heads, parts, "o_proj")

    return PreNormLayer(
        attention("input_layernorm", "self_attn", "q_proj", "k_proj", "v_proj"),
        attention("post_attention_layernorm", "encoder_attn", "q_proj"),
        Block.of_feed_forward(weights.under("final_layernorm"), weights.under("mlp")),
        ACTIVATIONS[activation],
    )


class CanaryDecoder(nn.Module):
    """Its sequences share their sources, so each further target adds rows and no memory of the speech."""

    embedding: Tensor
    places: Tensor

    def __init__(
        self, weights: Weights, config: dict[str, Any], heads: Heads, aligning: Sequence[Sequence[int]]
    ) -> None:
        super().__init__()
        own = weights.under("model.decoder")
        width = config["hidden_size"]
        self.register_buffer("embedding", own["embed_tokens.weight"])
        self.register_buffer("places", sinusoids(config["max_position_embeddings"], width) * width**-0.5)
        self.first_norm = layer_norm(own.under("embedding_layernorm"))
        layers = [
            _layer(own.under(f"layers.{index}"), heads, config["hidden_act"])
            for index in range(config["num_hidden_layers"])
        ]
        self.stack = DecoderStack(layers, heads, aligning)
        self.norm = layer_norm(own.under("norm"))
        head = weights.first_of("proj_out.weight", "model.decoder.embed_tokens.weight")
        self.expand = Projection(head.clone(), weights["proj_out.bias"])

    def forward(self, inputs: TargetInputs, memory: list[Tensor], caches: list[Tensor]) -> list[Tensor]:
        """For each scored row: the best next token, the attention of the heads that follow the audio, and the token's
        probability. Then the updated caches."""
        rows = self.first_norm(take(self.embedding, inputs.tokens) + take(self.places, inputs.positions))
        scored, attention, updated = self.stack(rows, inputs, memory, caches)
        logits = self.expand(self.norm(scored))
        return [logits.argmax(1), attention, logits.softmax(1).amax(1).float(), *updated]


class Canary(nn.Module):
    """Read from a checkpoint as `transformers` saves it."""

    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__()
        weights = pretrained.weights()
        config = pretrained.config["decoder_config"]
        layers = config["num_hidden_layers"]
        heads = Heads(config["num_attention_heads"], config["head_dim"])
        ends = pretrained.config["decoder_start_token_id"], config["eos_token_id"]
        self.shape = DecoderShape(2 * layers, 2 * layers, *heads, *ends)
        self.encoder_shape = conformer_shape(pretrained)
        if self.encoder_shape.heads != heads.number:  # one table spreads the rows for both
            raise ModelUnavailable(f"{pretrained.name} has unequal numbers of heads in its encoder and its decoder")
        conformer = ConformerEncoder(weights.under("model"), self.encoder_shape, nn.Identity())
        self.encoder = CanaryEncoder(conformer, Memory(weights.under("model.decoder"), layers, heads))
        aligning = pretrained.json("generation_config.json").get("alignment_heads", ALIGNING_HEADS)
        self.decoder = CanaryDecoder(weights, config, heads, aligning)
