"""A translation model between text and text: prompts, tokens, batches, and the guards around them."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from typing import NamedTuple

from tokenizers import Tokenizer

from booth.engine.loading import Placed
from booth.sentences import is_unspaced
from booth.translation.decoders import BucketDecoder, TightDecoder
from booth.translation.fragments import calm, defuse, is_invented, is_untranslatable, retry_fragment, without_loops
from booth.translation.letters import GAP, Letters
from booth.translation.requests import Frontier, Request

MAX_SOURCE_TOKENS = 400


class Unfinished(NamedTuple):
    """Marks the start of a sentence. It is translated as far as its last `words` take under `share` of attention."""

    words: int
    share: float


@dataclass
class Sentence:
    """A sentence, or the start of one, to translate. `tokens` are what follows `forced`."""

    text: str
    language: str
    forced: list[int] = field(default_factory=list)
    draft: list[int] = field(default_factory=list)
    unfinished: Unfinished | None = None
    tokens: list[int] = field(default_factory=list)
    grounded: int = 0  # the leading `tokens` that don't rest on an unfinished sentence's last words
    literal: str | None = None  # the translation, where a guard gave it in place of tokens


class Translator:
    def __init__(self, placed: Placed) -> None:
        bundle, settings = placed.bundle, placed.bundle.manifest.settings
        self.decode = BucketDecoder(placed) if placed.device.bucketed else TightDecoder(placed)
        self.is_t5 = bundle.manifest.family == "t5"  # several guards answer its own faults
        self._tokenizer = Tokenizer.from_file(str(bundle.folder / "tokenizer.json"))
        self._prompts = {code: self._tokenizer.encode(text).ids[:-1] for code, text in settings["prompts"].items()}
        vocabulary = self._tokenizer.get_vocab()
        self._pieces = {index: "" if " " in piece else piece.replace("▁", " ") for piece, index in vocabulary.items()}
        self._pieces[settings["unknown"]] = GAP
        known = {piece for piece in vocabulary if len(piece) == 1}
        words = json.loads((bundle.folder / "words.json").read_bytes())
        common = set(words["common"])
        self._cleaned = lru_cache(64)(lambda text: calm(unicodedata.normalize("NFKC", text), common))
        self._letters = cache(lambda language: Letters(known.__contains__, words["listed"][language]))

    def request(self, sentence: Sentence) -> Request:
        prompt = self._prompts[sentence.language]
        text = self._letters(sentence.language).simplify(self._cleaned(sentence.text))
        text = defuse(text) if self.is_t5 else text
        source, frontier = prompt + self._tokenizer.encode(text).ids, None
        if sentence.unfinished:
            source = source[:-1] if self.is_t5 else source  # the end token makes it round the sentence off
            words = [index for index in range(len(prompt), len(source)) if self.starts_word(source[index])]
            start = min(words[-sentence.unfinished.words :], default=len(prompt))
            frontier = Frontier(len(prompt), start, sentence.unfinished.share)
        return Request(source, 2 * len(source) + 8, sentence.forced, sentence.draft, frontier)

    def is_too_long(self, sentence: Sentence) -> bool:
        return len(self.request(sentence).source) > MAX_SOURCE_TOKENS

    def translate(self, sentences: Sequence[Sentence], in_bulk: bool = False) -> None:
        for sentence in sentences:
            if self.is_too_long(sentence) or (not sentence.forced and is_untranslatable(self._cleaned(sentence.text))):
                sentence.literal = sentence.text
        work = [sentence for sentence in sentences if sentence.literal is None]
        self._decode(work, in_bulk)
        for sentence in work:
            if not (sentence.forced or sentence.unfinished) and is_invented(self.render(sentence), sentence.text):
                sentence.literal = retry_fragment(sentence.text, partial(self._alone, sentence.language))
                sentence.tokens = []

    def starts_word(self, token: int) -> bool:
        piece = self._pieces.get(token, "")
        return piece.startswith(" ") or is_unspaced(piece)

    def render(self, sentence: Sentence, start: int = 0, end: int | None = None) -> str:
        """The text of a run of the sentence's tokens, with a space before each word."""
        if sentence.literal is not None:
            return "" if end == 0 else " " + sentence.literal
        text = "".join(self._pieces.get(token, "") for token in sentence.tokens[start:end])
        opening = not sentence.forced and not start
        letters, source = self._letters(sentence.language), self._cleaned(sentence.text)
        text = letters.restore(text, source, opening)
        if opening and end is None and not source.isascii():
            text += letters.dropped(text, source)
        words = " ".join(text.replace("’", "'").split())  # it would mix both apostrophes in one text
        return " " + words if words and (opening or text.startswith(" ")) and not is_unspaced(words) else words

    def _decode(self, sentences: list[Sentence], in_bulk: bool = False) -> None:
        requests = [self.request(sentence) for sentence in sentences]
        self.decode(requests, in_bulk)
        for sentence, request in zip(sentences, requests, strict=True):
            sentence.tokens = without_loops(sentence.forced, request.tokens, sentence.text)
            sentence.grounded = min(request.grounded, len(sentence.tokens))

    def _alone(self, language: str, text: str) -> str:
        self._decode([sentence := Sentence(text, language)])
        return self.render(sentence)
