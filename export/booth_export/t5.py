"""T5's bundle: the encoder, the decoder with its caches, and word lists for the letters that its vocabulary lacks."""

import json
import re
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
import wordfreq
from tokenizers import Tokenizer
from torch import Tensor

from booth.arrays import Feeds
from booth.engine.bundle import Manifest, Precision
from booth.engine.graph import UPDATED
from booth.errors import ModelUnavailable
from booth.translation.greedy import DecoderShape, source_feeds, target_feeds
from booth_export.graphs import GraphSpec, as_tensors
from booth_training.models.checkpoints import Pretrained
from booth_training.models.t5 import T5, SourceInputs, TargetInputs

# The letters outside ASCII that each language writes.
ALPHABETS = {"fr": "àâæçéèêëîïôœùûüÿ", "de": "äöüß", "ro": "ăâîșțşţ"}
LISTED_WORDS = 100_000
COMMON_WORDS = 30_000
EXAMPLES = [
    ("Welcome to the conference, and thank you for coming.", "Bienvenue à la conférence et merci d'être venus."),
    ("The talk starts at nine in the large hall.", "La conférence commence à neuf heures dans la grande salle."),
    ("Please speak slowly.", "Veuillez parler lentement."),
]
VARYING = {"spread": [0, 2], "places": [0, 1], "source_mask": [0, 3]}


def _write_tokenizer(pretrained: Pretrained, folder: Path) -> Tokenizer:
    """Users' text must never spell a control token, so those get a space, which no word holds."""
    spec = json.loads((pretrained.folder / "tokenizer.json").read_bytes())
    for token in spec["added_tokens"]:
        spec["model"]["vocab"][token["id"]][0] = " " + token["content"]
    tokenizer = Tokenizer.from_str(json.dumps(spec | {"added_tokens": []}))
    tokenizer.save(str(folder / "tokenizer.json"))
    return tokenizer


def _common_words(tokenizer: Tokenizer) -> list[str]:
    """Words, as opposed to acronyms, which the vocabulary holds in capitals alone ("GPU") or not at all."""

    def is_word(word: str) -> bool:
        spelt = len(tokenizer.encode(word).ids) <= len(tokenizer.encode(word.upper()).ids)
        return spelt and (len(word) > 4 or "'" in word or tokenizer.token_to_id("▁" + word) is not None)

    return ["a", "i", *(word for word in wordfreq.top_n_list("en", COMMON_WORDS) if is_word(word))]


def _write_word_lists(tokenizer: Tokenizer, languages: list[str], folder: Path) -> None:
    """Each language's words that hold a missing letter, the most frequent first, and the common English ones."""
    lists = {}
    for language in languages:
        own = ALPHABETS.get(language, "")
        missing = {letter for letter in own + own.upper() if tokenizer.token_to_id(letter) is None}
        words = [word for word in wordfreq.top_n_list(language, LISTED_WORDS) if re.fullmatch(f"[a-z{own}]+", word)]
        lists[language] = [form for word in words for form in (word, word.capitalize()) if missing & set(form)]
    (folder / "words.json").write_text(json.dumps({"listed": lists, "common": _common_words(tokenizer)}))


@torch.no_grad()
def describe(
    pretrained: Pretrained, folder: Path, precision: Precision, adapter: Path | None
) -> tuple[Manifest, list[GraphSpec]]:
    if adapter:
        raise ModelUnavailable(f"--adapter is for a recognizer, and {pretrained.name} is a translator")
    model = T5(pretrained)
    config = model.config
    tasks = config.get("task_specific_params") or {}
    prompts = {name[-2:]: task["prefix"] for name, task in tasks.items() if name.startswith("translation_en_to_")}
    if not prompts:
        raise ModelUnavailable(f"The config.json of {pretrained.name} names no translation task")
    shape = DecoderShape(
        layers=config["num_decoder_layers"],
        heads=config["num_heads"],
        head_size=config["d_kv"],
        start_token=config["decoder_start_token_id"],
        end_token=config["eos_token_id"],
    )
    tokenizer = _write_tokenizer(pretrained, folder)
    _write_word_lists(tokenizer, list(prompts), folder)
    memory, caches = shape.names("source_"), shape.names()

    def encode(inputs: dict[str, Tensor]) -> list[Tensor]:
        return model.encoder.forward(SourceInputs(**inputs))

    def decode(inputs: dict[str, Tensor]) -> list[Tensor]:
        named = TargetInputs(*(inputs[name] for name in TargetInputs._fields))
        return model.decoder.forward(named, [inputs[name] for name in memory], [inputs[name] for name in caches])

    prompt = prompts.get("fr") or next(iter(prompts.values()))
    source = source_feeds([tokenizer.encode(prompt + english).ids for english, _ in EXAMPLES], shape.heads)
    reads = [[shape.start_token, *tokenizer.encode(french).ids[:-1]] for _, french in EXAMPLES]
    zeros, capacity = np.zeros(len(reads), np.int64), max(map(len, reads)) + 5
    target: Feeds = target_feeds(reads, zeros, zeros + 1, shape.heads, capacity)
    target["source_mask"] = source["source_mask"]
    target |= {name: tensor.numpy() for name, tensor in zip(memory, encode(as_tensors(source)), strict=True)}
    target |= {name: np.zeros((len(reads), shape.heads, capacity, shape.head_size), np.float32) for name in caches}

    def varying(name: str) -> list[int]:
        return [0, 2] if name in memory or name in caches else VARYING.get(name, [0])

    manifest = Manifest(
        family="t5",
        role="translator",
        precision=precision,
        checkpoint=pretrained.name,
        revision=pretrained.revision,
        licence="Apache-2.0" if pretrained.name.startswith("google-t5/") else None,
        sources=["en"],
        targets=sorted(prompts),
        settings={"decoder": asdict(shape), "prompts": prompts, "unknown": tokenizer.token_to_id(" <unk>")},
    )
    results = ["best", "attention", *(UPDATED + name for name in caches)]
    return manifest, [
        GraphSpec("encoder", model.encoder, encode, memory, varying, [source]),
        GraphSpec("decoder", model.decoder, decode, results, varying, [target]),
    ]
