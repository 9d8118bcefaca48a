"""The languages of an OPUS-MT checkpoint, and the token that asks for each target."""

import re
from collections.abc import Iterable
from pathlib import Path

from huggingface_hub import metadata_load

from booth.errors import ModelUnavailable
from booth.languages import is_language, tag_code
from booth_training.models.checkpoints import Pretrained

PREFERRED = ">>cmn_Hans<<", ">>cmn_Hant<<"


def marian_languages(pretrained: Pretrained, pieces: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    config = pretrained.json("tokenizer_config.json")
    named = Path(pretrained.name).name.split("-")[-2:] if "opus-mt-" in pretrained.name else ["", ""]
    sources, targets = (
        _codes((config.get(key) or name).split("+"))
        for key, name in zip(("source_lang", "target_lang"), named, strict=True)
    )
    tokens = [piece for piece in pieces if re.fullmatch(r">>\w+<<", piece)]
    prompts: dict[str, str] = {}
    for token in sorted(tokens, key=lambda token: (token not in PREFERRED, len(token))):  # >>fr<< before >>fr_BE<<
        for code in _codes([token[2:-2]]):
            prompts.setdefault(code, token)
    prompts = prompts or dict.fromkeys(targets, "")
    if not sources and (card := pretrained.folder / "README.md").exists():  # a family of languages, such as ROMANCE
        listed = (metadata_load(card) or {}).get("language", [])
        sources = [code for code in _codes(map(str, listed)) if code not in targets]
    if not (sources and prompts):
        raise ModelUnavailable(
            f"Name the languages of {pretrained.name} as source_lang and target_lang in its tokenizer_config.json"
        )
    return sources, prompts


def _codes(tags: Iterable[str]) -> list[str]:
    return sorted({tag_code(tag) for tag in tags if is_language(tag)})
