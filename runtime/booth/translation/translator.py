"""A translation model between text and text: prompts, tokens, batches, and the guards around them."""

import json
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache, partial

from booth.engine.loading import Placed
from booth.languages import ENGLISH, SIMPLIFIED, base_language, in_script
from booth.sentences import is_unspaced, spaced, starts_word
from booth.translation.decoders import BucketDecoder, TightDecoder
from booth.translation.fragments import calm, defuse, is_invented, is_untranslatable, retry_fragment, without_loops
from booth.translation.letters import GAP, Letters
from booth.translation.requests import Frontier, Request
from booth.translation.sentence import Sentence
from booth.translation.spoken import as_written
from booth.translation.subwords import Subwords

MAX_SOURCE_TOKENS = 400


class Translator:
    def __init__(self, placed: Placed) -> None:
        bundle, manifest = placed.bundle, placed.bundle.manifest
        self.decode = BucketDecoder(placed) if placed.device.bucketed else TightDecoder(placed)
        self._is_t5 = manifest.family == "t5"
        self._reads_digits = manifest.family in ("t5", "marian") and manifest.sources == [ENGLISH]
        self._subwords = subwords = Subwords.open(bundle.folder)
        prompts = {code: subwords.prompt(text) for code, text in manifest.settings["prompts"].items()}
        self._prompts = {base_language(code): prompt for code, prompt in prompts.items()} | prompts
        self._pieces = {
            index: "" if " " in piece else piece.replace("▁", " ") for piece, index in subwords.target.items()
        }
        self._pieces[subwords.unknown] = GAP
        known = {piece for piece in subwords.source | subwords.target if len(piece) == 1}
        words = json.loads((bundle.folder / "words.json").read_bytes())
        self.common_words = common = set(words["common"])
        script = in_script(SIMPLIFIED if SIMPLIFIED in manifest.sources else ENGLISH)
        self._cleaned = lru_cache(64)(lambda text: calm(script(unicodedata.normalize("NFKC", text)), common))
        self._letters = cache(lambda language: Letters(known.__contains__, words["listed"].get(language, [])))

    def request(self, sentence: Sentence) -> Request:
        prompt = self._prompts.get(sentence.language, self._prompts[base_language(sentence.language)])
        text = self._letters(sentence.language).simplify(self._cleaned(sentence.text))
        source, frontier = prompt + self._subwords.encode(defuse(text) if self._is_t5 else text), None
        if caution := sentence.unfinished:
            newest = " ".join(text.split()[-caution.words :])
            newest = text[-2 * caution.words :] if is_unspaced(text[-1:]) else newest
            start = max(len(prompt), len(source) - len(self._subwords.encode(newest)))
            frontier = Frontier(len(prompt), start, caution.share)
            source = source[:-1] if self._is_t5 else source  # the end token makes it round the sentence off
        return Request(source, 2 * len(source) + 8, sentence.forced, sentence.draft, frontier)

    def as_written(self, spoken: str) -> str:
        return as_written(spoken) if self._reads_digits else spoken

    def is_too_long(self, sentence: Sentence) -> bool:
        return len(self.request(sentence).source) > MAX_SOURCE_TOKENS

    def spell(self, text: str) -> list[int]:
        return self._subwords.spell(text)

    def translate(self, sentences: Sequence[Sentence], in_bulk: bool = False) -> None:
        for sentence in sentences:
            if not sentence.forced and is_untranslatable(self._cleaned(sentence.text)):
                sentence.literal = sentence.text
        self._decode([sentence for sentence in sentences if sentence.literal is None], in_bulk)
        for sentence in sentences:
            is_plain = sentence.literal is None and not (sentence.forced or sentence.unfinished)
            if is_plain and is_invented(self.render(sentence), sentence.text):
                sentence.literal = retry_fragment(sentence.text, partial(self._alone, sentence.language))
                sentence.tokens = []

    def starts_word(self, token: int) -> bool:
        piece = self._pieces.get(token, "")
        return starts_word(piece)

    def render(self, sentence: Sentence, start: int = 0, end: int | None = None) -> str:
        """The text of a run of the sentence's tokens, with a space before each word."""
        if sentence.literal is not None:
            return "" if end == 0 else spaced(sentence.literal)
        text = "".join(self._pieces.get(token, "") for token in sentence.tokens[start:end])
        opening = not sentence.forced and not start
        letters, source = self._letters(sentence.language), self._cleaned(sentence.text)
        text = letters.restore(text, source, opening)
        if opening and end is None and not source.isascii():
            text += letters.dropped(text, source)
        words = " ".join(text.replace("’", "'").split())  # it would mix both apostrophes in one text
        words = in_script(sentence.language)(words)
        return spaced(words) if opening or text.startswith(" ") else words

    def _decode(self, sentences: list[Sentence], in_bulk: bool = False) -> None:
        requests = [self.request(sentence) for sentence in sentences]
        self.decode([request for request in requests if len(request.source) <= MAX_SOURCE_TOKENS], in_bulk)
        for sentence, request in zip(sentences, requests, strict=True):
            if len(request.source) > MAX_SOURCE_TOKENS:
                sentence.literal = sentence.text
            sentence.tokens = without_loops(sentence.forced, request.tokens, sentence.text)
            sentence.grounded = min(request.grounded, len(sentence.tokens))

    def _alone(self, language: str, text: str) -> str:
        self._decode([sentence := Sentence(text, language)])
        return self.render(sentence)
