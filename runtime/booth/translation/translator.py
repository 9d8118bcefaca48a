"""A translation model between text and text: prompts, tokens, batches, and the guards around them."""

import json
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from tokenizers import Tokenizer

from booth.engine.bundle import Bundle
from booth.engine.graph import Graph
from booth.translation.fragments import calm, defuse, is_invented, is_untranslatable, retry_fragment, without_loops
from booth.translation.greedy import DecoderShape, GreedyDecoder, Request
from booth.translation.letters import GAP, Letters

MAX_SOURCE_TOKENS = 400
BATCH_TOKENS = 1536  # of source; it bounds the memory that a batch's keys and values take


@dataclass
class Sentence:
    """A sentence, or the start of one, to translate. `tokens` are what follows `forced`."""

    text: str
    language: str
    forced: list[int] = field(default_factory=list)
    draft: list[int] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    literal: str | None = None  # the translation, where a guard gave it in place of tokens


class Translator:
    def __init__(self, bundle: Bundle) -> None:
        bundle.verify()
        settings = bundle.manifest.settings
        encoder, decoder = (Graph(bundle.folder / f"{name}.onnx") for name in ("encoder", "decoder"))
        self.decode = GreedyDecoder(encoder, decoder, DecoderShape(**settings["decoder"]))
        self._tokenizer = Tokenizer.from_file(str(bundle.folder / "tokenizer.json"))
        self._prompts: dict[str, str] = settings["prompts"]
        vocabulary = self._tokenizer.get_vocab()
        self._pieces = {index: "" if " " in piece else piece.replace("▁", " ") for piece, index in vocabulary.items()}
        self._pieces[settings["unknown"]] = GAP
        known = {piece for piece in vocabulary if len(piece) == 1}
        words = json.loads((bundle.folder / "words.json").read_bytes())
        self._common_words = set(words["common"])
        self._letters = cache(lambda language: Letters(known.__contains__, words["listed"][language]))

    def request(self, sentence: Sentence) -> Request:
        text = self._letters(sentence.language).simplify(self._cleaned(sentence.text))
        source = self._tokenizer.encode(self._prompts[sentence.language] + text).ids
        return Request(source, 2 * len(source) + 8, sentence.forced, sentence.draft)

    def is_too_long(self, sentence: Sentence) -> bool:
        return len(sentence.text) > MAX_SOURCE_TOKENS // 2 and len(self.request(sentence).source) > MAX_SOURCE_TOKENS

    def translate(self, sentences: Sequence[Sentence]) -> None:
        for sentence in sentences:
            if self.is_too_long(sentence) or (not sentence.forced and is_untranslatable(self._cleaned(sentence.text))):
                sentence.literal = sentence.text
        work = [sentence for sentence in sentences if sentence.literal is None]
        self._decode(work)
        for sentence in work:
            if not sentence.forced and is_invented(self.render(sentence), sentence.text):
                sentence.literal = retry_fragment(sentence.text, partial(self._alone, sentence.language))
                sentence.tokens = []

    def starts_word(self, token: int) -> bool:
        return self._pieces.get(token, "").startswith(" ")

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
        return " " + words if words and (opening or text.startswith(" ")) else words

    def _decode(self, sentences: list[Sentence]) -> None:
        requests = [self.request(sentence) for sentence in sentences]
        for batch in _batches(requests):
            self.decode(batch)
        for sentence, request in zip(sentences, requests, strict=True):
            sentence.tokens = without_loops(sentence.forced, request.tokens, sentence.text)

    def _alone(self, language: str, text: str) -> str:
        self._decode([sentence := Sentence(text, language)])
        return self.render(sentence)

    def _cleaned(self, text: str) -> str:
        return defuse(calm(unicodedata.normalize("NFKC", text), self._common_words))


def _batches(requests: list[Request]) -> Iterator[list[Request]]:
    """Similar lengths go together, since they pad least and end at about the same step."""
    batch: list[Request] = []
    for request in sorted(requests, key=lambda request: len(request.source)):
        if batch and (len(batch) + 1) * len(request.source) > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(request)
    if batch:
        yield batch
