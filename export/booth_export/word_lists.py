"""The words that the translator's guards need: those with letters that its vocabulary lacks, and common ones."""

import json
import re
from pathlib import Path

import wordfreq
from tokenizers import Tokenizer

# The letters outside ASCII that each language writes.
ALPHABETS = {"fr": "àâæçéèêëîïôœùûüÿ", "de": "äöüß", "ro": "ăâîșțşţ"}
LISTED_WORDS = 100_000
COMMON_WORDS = 30_000


def _common_words(tokenizer: Tokenizer) -> list[str]:
    """Words, as opposed to acronyms, which the vocabulary holds in capitals alone ("GPU") or not at all."""

    def is_word(word: str) -> bool:
        spelt = len(tokenizer.encode(word).ids) <= len(tokenizer.encode(word.upper()).ids)
        return spelt and (len(word) > 4 or "'" in word or tokenizer.token_to_id("▁" + word) is not None)

    return ["a", "i", *(word for word in wordfreq.top_n_list("en", COMMON_WORDS) if is_word(word))]


def _with_missing_letters(tokenizer: Tokenizer, language: str) -> list[str]:
    """The most frequent first."""
    if not (own := ALPHABETS.get(language)):
        return []
    missing = {letter for letter in own + own.upper() if tokenizer.token_to_id(letter) is None}
    words = [word for word in wordfreq.top_n_list(language, LISTED_WORDS) if re.fullmatch(f"[a-z{own}]+", word)]
    return [form for word in words for form in (word, word.capitalize()) if missing & set(form)]


def write_word_lists(tokenizer: Tokenizer, source: str, targets: list[str], folder: Path) -> None:
    listed = {language: _with_missing_letters(tokenizer, language) for language in targets}
    common = _common_words(tokenizer) if source == "en" else []
    (folder / "words.json").write_text(json.dumps({"listed": listed, "common": common}))
