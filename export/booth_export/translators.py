"""A translator's bundle: the encoder, and the decoder with its caches."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from booth.engine.graph import UPDATED
from booth.translation.feeds import source_feeds, target_feeds
from booth_export.graphs import Description, GraphSpec
from booth_export.word_lists import write_word_lists
from booth_training.models.checkpoints import TOKENIZER, Pretrained
from booth_training.models.layers import as_tensors
from booth_training.models.seq2seq import Seq2Seq, SourceInputs, TargetInputs
from booth_training.models.t5 import T5, t5_tokenizer
from booth_training.models.transformer import Transformer
from booth_training.models.translators import load_fine_tuned, load_trained
from booth_training.vocabulary import UNKNOWN

T5_EXAMPLES = [
    ("Welcome to the conference, and thank you for coming.", "Bienvenue à la conférence et merci d'être venus."),
    ("The talk starts at nine in the large hall.", "La conférence commence à neuf heures dans la grande salle."),
    ("Please speak slowly.", "Veuillez parler lentement."),
]
VARYING = {"spread": [0, 2], "places": [0, 1], "source_mask": [0, 3]}


@torch.no_grad()
def _graphs(model: Seq2Seq, tokenizer: Tokenizer, examples: Sequence[Sequence[str]]) -> list[GraphSpec]:
    shape = model.shape
    memory, caches = shape.memory_names, shape.cache_names

    def encode(inputs: dict[str, Tensor]) -> list[Tensor]:
        return list(model.encoder(SourceInputs(**inputs)))

    def decode(inputs: dict[str, Tensor]) -> list[Tensor]:
        named = TargetInputs(*(inputs[name] for name in TargetInputs._fields))
        return model.decoder.forward(named, [inputs[name] for name in memory], [inputs[name] for name in caches])

    def varying(name: str) -> list[int]:
        return [0, 2] if name in memory or name in caches else VARYING.get(name, [0])

    source = source_feeds([tokenizer.encode(text).ids for text, _ in examples], shape.heads)
    reads = [[shape.start_token, *tokenizer.encode(text).ids] for _, text in examples]
    zeros, capacity = np.zeros(len(reads), np.int64), max(map(len, reads)) + 5
    target = target_feeds(reads, zeros, zeros + 1, shape.heads, capacity) | {"source_mask": source["source_mask"]}
    target |= {name: tensor.numpy() for name, tensor in zip(memory, encode(as_tensors(source)), strict=True)}
    target |= {name: np.zeros(shape.of(len(reads), capacity), np.float32) for name in caches}
    results = ["best", "attention", *(UPDATED + name for name in caches)]
    return [
        GraphSpec("encoder", model.encoder, encode, memory, [], varying, [source]),
        GraphSpec("decoder", model.decoder, decode, results, memory + caches, varying, [target], replays=True),
    ]


def _describe(
    model: Seq2Seq,
    tokenizer: Tokenizer,
    family: str,
    source: str,
    prompts: dict[str, str],
    examples: Sequence[Sequence[str]],
    folder: Path,
) -> Description:
    tokenizer.save(str(folder / TOKENIZER))
    write_word_lists(tokenizer, source, list(prompts), folder)
    settings = {"decoder": asdict(model.shape), "prompts": prompts, "unknown": tokenizer.token_to_id(UNKNOWN)}
    return Description(family, [source], sorted(prompts), settings, _graphs(model, tokenizer, examples))


def _describe_t5(model: T5, base: Pretrained, folder: Path) -> Description:
    prompt = model.prompts.get("fr") or next(iter(model.prompts.values()))
    examples = [(prompt + english, french) for english, french in T5_EXAMPLES]
    return _describe(model, t5_tokenizer(base), "t5", "en", model.prompts, examples, folder)


def describe_t5(pretrained: Pretrained, folder: Path) -> Description:
    return _describe_t5(T5(pretrained), pretrained, folder)


def describe_fine_tuned(run: Pretrained, folder: Path) -> Description:
    model, base = load_fine_tuned(run)
    target = run.config["target"]
    model.prompts = {target: model.prompts[target]}  # the adapters pull the other languages towards this one
    return _describe_t5(model, base, folder)


def describe_trained(run: Pretrained, folder: Path) -> Description:
    (model, tokenizer), config = load_trained(run), run.config
    if isinstance(model, Transformer):
        model.decoder.untie()
    prompts = {config["target"]: ""}
    return _describe(model, tokenizer, config["model"]["kind"], config["source"], prompts, config["examples"], folder)
