"""A Parakeet with a few seeded random weights, saved as `transformers` saves it."""

import torch
from tokenizers import Tokenizer, models
from transformers import ParakeetForTDT, ParakeetTDTConfig


def save_tiny_parakeet(folder):
    torch.manual_seed(0)
    encoder = {
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 64,
        "subsampling_conv_channels": 8,
        "num_mel_bins": 128,
        "attention_bias": False,
        "convolution_bias": False,
        "scale_input": False,
    }
    config = ParakeetTDTConfig(encoder_config=encoder, vocab_size=27, blank_token_id=26, decoder_hidden_size=16)
    model = ParakeetForTDT(config)
    for name, weight in model.named_parameters():
        if "norm" not in name:
            torch.nn.init.normal_(weight, std=0.2)
    model.save_pretrained(folder)
    vocabulary = {"▁" + chr(ord("a") + index): index for index in range(26)}
    Tokenizer(models.WordLevel(vocabulary, "▁a")).save(str(folder / "tokenizer.json"))
    return folder
