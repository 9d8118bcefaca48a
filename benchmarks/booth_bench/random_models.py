"""The default architectures on seeded random weights, saved as `transformers` saves them. Nothing is downloaded."""

from pathlib import Path
from string import ascii_letters
from typing import Any, Literal

import torch
import wordfreq
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import (
    CanaryConfig,
    CanaryForConditionalGeneration,
    ParakeetForTDT,
    ParakeetTDTConfig,
    T5Config,
    T5ForConditionalGeneration,
)

from booth.families.canary.vocabulary import PROMPT as CANARY_PROMPT
from booth.families.canary.vocabulary import SPACE
from booth_export.bundles import export_bundle
from booth_export.recognizers import PARAKEET_LANGUAGES
from booth_training.models.checkpoints import TOKENIZER, Pretrained
from booth_training.models.parakeet import Parakeet

Size = Literal["full", "tiny"]

ADAPTER = "adapter.safetensors"
WORD_FRAMES = 4  # about three words a second
SENTENCE_WORDS = 20
PROMPT = "translate English to French: "


def _words(count: int) -> list[str]:
    return [word for word in wordfreq.top_n_list("en", 2 * count) if word.isascii() and word.isalpha()][:count]


def _conformer_config(layers: int, width: int, heads: int, channels: int, has_biases: bool) -> dict[str, Any]:
    return {
        "model_type": "parakeet_encoder",
        "num_hidden_layers": layers,
        "hidden_size": width,
        "num_attention_heads": heads,
        "intermediate_size": 4 * width,
        "subsampling_conv_channels": channels,
        "num_mel_bins": 128,
        "attention_bias": has_biases,
        "convolution_bias": has_biases,
        "scale_input": False,
    }


def _randomize(model: torch.nn.Module, width: int) -> None:
    """Biases too, which `transformers` starts at zero."""
    for name, weight in model.named_parameters():
        if "norm" not in name:
            weight.normal_(std=(weight[0].numel() if weight.ndim > 1 else width) ** -0.5)


@torch.no_grad()
def save_random_parakeet(folder: Path, size: Size, talkative: bool = True) -> Path:
    """A `talkative` one writes words at a speaker's pace whatever it hears, so that its load is a real model's."""
    torch.manual_seed(0)
    layers, width, heads, channels, words, joint = (
        (24, 1024, 8, 256, 8192, 640) if size == "full" else (2, 32, 2, 8, 200, 16)
    )
    encoder = _conformer_config(layers, width, heads, channels, has_biases=False)
    config = ParakeetTDTConfig(
        encoder_config=encoder, vocab_size=words + 1, blank_token_id=words, decoder_hidden_size=joint
    )
    model: Any = ParakeetForTDT(config)
    _randomize(model, width)
    if talkative:
        model.encoder_projector.weight *= 0.01  # so that passes over the same audio agree
        model.decoder.embedding.weight.normal_(std=4)
        model.decoder.decoder_projector.weight *= 10
        model.joint.head.weight *= 30  # so that it is sure of its words
        model.joint.head.weight[words:] = 0
        model.joint.head.bias[words + 1 + WORD_FRAMES] = 10
    model.save_pretrained(folder)
    pieces = ["▁" + word.capitalize() + "." * (index % SENTENCE_WORDS == 0) for index, word in enumerate(_words(words))]
    Tokenizer(models.WordLevel({piece: index for index, piece in enumerate(pieces)}, pieces[0])).save(
        str(folder / TOKENIZER)
    )
    save_file(Parakeet(Pretrained.fetch(str(folder))).adapter().state_dict(), folder / ADAPTER)
    return folder


@torch.no_grad()
def save_random_t5(folder: Path, size: Size) -> Path:
    """It never writes the end token, so each translation runs to its limit."""
    torch.manual_seed(0)
    layers, heads, head_size, vocabulary = (12, 12, 64, 32_128) if size == "full" else (2, 2, 16, 500)
    sizes: dict[str, Any] = {"d_model": heads * head_size, "d_ff": 4 * heads * head_size, "d_kv": head_size}
    sizes |= {"decoder_start_token_id": 0, "task_specific_params": {"translation_en_to_fr": {"prefix": PROMPT}}}
    model: Any = T5ForConditionalGeneration(
        T5Config(num_layers=layers, num_heads=heads, vocab_size=vocabulary, **sizes)
    )
    for name, weight in model.decoder.named_parameters():
        if name.endswith("wo.weight"):
            weight *= 30  # or the tied output would repeat the token that it read
    model.shared.weight[:3] *= 0.01
    model.save_pretrained(folder)
    control, letters = ["<pad>", "</s>", "<unk>"], [chr(code) for code in range(33, 127)] + ["▁"]
    words = _words((vocabulary - len(control) - len(letters)) // 2 + 1)
    pieces = control + letters + ["▁" + form for word in words for form in (word, word.capitalize())]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces[:vocabulary]], unk_id=2))
    tokenizer.add_special_tokens(control)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", None, [("</s>", 1)])
    tokenizer.save(str(folder / TOKENIZER))
    return folder


@torch.no_grad()
def save_tiny_canary(folder: Path) -> Path:
    """It never writes a control token, so each translation runs to its limit."""
    torch.manual_seed(0)
    width = 32
    prompts = (piece.format(source=code, target=code) for code in PARAKEET_LANGUAGES.split() for piece in CANARY_PROMPT)
    control = [
        "<unk>",
        "<|nospeech|>",
        "<pad>",
        "<|endoftext|>",
        *dict.fromkeys(piece for piece in prompts if piece != SPACE),
    ]
    pieces = [*control, SPACE, ".", *ascii_letters, *(SPACE + word for word in _words(100))]
    decoder = {
        "num_hidden_layers": 2,
        "hidden_size": width,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "head_dim": width // 2,
        "intermediate_size": 4 * width,
        "vocab_size": len(pieces),
    }
    encoder = _conformer_config(layers=1, width=width, heads=2, channels=8, has_biases=True)
    model: Any = CanaryForConditionalGeneration(
        CanaryConfig(encoder_config=encoder, decoder_config=decoder, vocab_size=len(pieces))
    )
    _randomize(model, width)
    model.model.decoder.embedding_layernorm.weight *= -2  # or the tied output would repeat the token that it read
    for layer in model.model.decoder.layers:
        layer.encoder_attn.q_proj.weight *= 4  # so that it matters which frames it hears
    model.proj_out.bias[: len(control)] = -10
    model.generation_config.update(
        _from_model_config=False, alignment_heads=[[0, 1], [1, 0]], allow_custom_entries=True
    )
    model.save_pretrained(folder)
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
    tokenizer.add_special_tokens(control)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.save(str(folder / TOKENIZER))
    return folder


def export_tiny_models(folder: Path) -> tuple[str, str]:
    """The bundles of a talkative recognizer and of a translator."""
    parakeet, t5 = save_random_parakeet(folder / "parakeet", "tiny"), save_random_t5(folder / "t5", "tiny")
    recognizer = export_bundle(str(parakeet), adapter=parakeet / ADAPTER, output=folder / "recognizer")
    return str(recognizer), str(export_bundle(str(t5), output=folder / "translator"))
