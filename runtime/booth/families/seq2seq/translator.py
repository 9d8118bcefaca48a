"""An encoder-decoder model between text and text: prompts, tokens, and the guards around them."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial

from booth.decoding.decoders import BucketDecoder, TightDecoder
from booth.decoding.requests import Request
from booth.errors import TooLarge
from booth.families.seq2seq.letters import GAP, Letters
from booth.families.seq2seq.subwords import Subwords
from booth.inference.placement import PlacedBundle
from booth.jobs import Plan, batched
from booth.languages import ENGLISH, SIMPLIFIED, base_language, in_script
from booth.protocol import Latency
from booth.text.numerals import in_digits
from booth.text.sentences import PUNCTUATION, is_unspaced, spaced, starts_word
from booth.translation.checks import Check, Fault
from booth.translation.guards import is_untranslatable, normalize_case, without_loops
from booth.translation.policies import AttentionPolicy, CommitPolicy
from booth.translation.translator import Hypothesis, TranslationRequest, Translator

MAX_SOURCE_TOKENS = 400
QUOTES = ' «»„“”"'
POLICIES: dict[Latency, CommitPolicy] = {
    "low": AttentionPolicy(patience=2, words=1, share=0.25),
    "balanced": AttentionPolicy(patience=3, words=2, share=0.3),
    "quality": AttentionPolicy(patience=6, words=4, share=0.3),
}


class Seq2SeqTranslator(Translator):
    """A text translator on the greedy decoder, whose every result passes the last check."""

    def __init__(self, placed: PlacedBundle, subwords: Subwords | None = None) -> None:
        self.manifest = manifest = placed.bundle.manifest
        self.decoder = BucketDecoder(placed) if placed.device.bucketed else TightDecoder(placed)
        self._subwords = subwords = subwords or Subwords.open(placed.bundle.folder)
        prompts = {code: subwords.prompt(text) for code, text in manifest.settings["prompts"].items()}
        self._prompts = {base_language(code): prompt for code, prompt in prompts.items()} | prompts
        self._pieces = {
            index: "" if " " in piece else piece.replace("▁", " ") for piece, index in subwords.target.items()
        }
        self._pieces[subwords.unknown] = GAP

        known = {piece for piece in subwords.source | subwords.target if len(piece) == 1}
        words = json.loads((placed.bundle.folder / "words.json").read_bytes())
        self.common_words = common = set(words["common"])
        script = in_script(SIMPLIFIED if SIMPLIFIED in manifest.sources else ENGLISH)
        self._cleaned = lru_cache(64)(lambda text: normalize_case(script(unicodedata.normalize("NFKC", text)), common))
        self._letters = cache(lambda language: Letters(known.__contains__, words["listed"].get(language, [])))

    def policy(self, latency: Latency) -> CommitPolicy:
        return POLICIES[latency]

    def starts_word(self, token: int) -> bool:
        return starts_word(self._pieces.get(token, ""))

    def spell(self, text: str) -> list[int]:
        return self._subwords.spell(text)

    def warm_up(self, streams: int) -> None:
        self.decoder.warm_up(streams)

    def translate(self, request: TranslationRequest) -> Plan[Hypothesis]:
        """An unfinished sentence with a fault waits for more words. A whole one is reworded, and if it still gives an
        invention, its source is shown."""
        asked = replace(request, text=self._prepared(request))
        if not asked.text or (not asked.forced and is_untranslatable(self._cleaned(asked.text))):
            return Hypothesis.verbatim(asked.text)
        if not (hypothesis := (yield from self._decode(asked))):
            if asked.in_bulk:
                raise TooLarge(f"a sentence has more than {MAX_SOURCE_TOKENS} tokens")
            return Hypothesis.verbatim(asked.text)
        if not (fault := self._fault(asked, hypothesis)):
            return hypothesis
        if asked.policy:
            return Hypothesis([], partial(self._render, asked, []))
        reworded = yield from self._reworded(asked, fault)
        if reworded is None and fault is Fault.DOUBT:
            return hypothesis
        return Hypothesis.verbatim(reworded or ("… " if asked.forced else "") + request.text)

    def request(self, asked: TranslationRequest) -> Request:
        """What the decoder is asked."""
        prompt = self._prompts.get(asked.target, self._prompts[base_language(asked.target)])
        text = self._letters(asked.target).simplify(self._cleaned(asked.text))
        source = prompt + self._encode(text)
        request = Request(source, 2 * len(source) + 8, asked.forced, asked.draft)
        if not (policy := asked.policy):
            return request

        def newest(words: int) -> int:
            ending = text[-2 * words :] if is_unspaced(text[-1:]) else " ".join(text.split()[-words:])
            return len(source) - len(self._subwords.encode(ending))

        return replace(request, is_safe=policy.safety_test(len(prompt), newest), most_unsafe=policy.most_unsafe)

    def _prepared(self, asked: TranslationRequest) -> str:
        """The text to translate, against which the result is checked."""
        return asked.text

    def _encode(self, text: str) -> list[int]:
        return self._subwords.encode(text)

    def _decode(self, asked: TranslationRequest) -> Plan[Hypothesis | None]:
        """None where the source is too long."""
        request = self.request(asked)
        if len(request.source) > MAX_SOURCE_TOKENS:
            return None
        if len(request.forced) >= request.limit:  # nothing may follow, and a resumed start can have any length
            return Hypothesis([], partial(self._render, asked, []))
        decoded = yield from batched(self.decoder.decode_in_bulk if asked.in_bulk else self.decoder.decode, request)
        tokens = without_loops(asked.forced, decoded.tokens, asked.text)
        has_stopped = bool(asked.policy and asked.policy.trusts_stop and decoded.has_ended)
        return Hypothesis(tokens, partial(self._render, asked, tokens), min(decoded.safe, len(tokens)), has_stopped)

    def _fault(self, asked: TranslationRequest, hypothesis: Hypothesis) -> Fault:
        new = self._text(hypothesis.tokens)
        if asked.policy and not hypothesis.has_stopped:
            new = new.rpartition(" ")[0]  # its last word may be cut
        check = Check(self._cleaned(asked.text), asked.source, asked.target)
        return check.fault(self._text(asked.forced), new, is_whole=not asked.policy)

    def _reworded(self, asked: TranslationRequest, fault: Fault) -> Plan[str | None]:
        """The first translation with less than that fault: with digits, without punctuation, or as a quotation."""
        stem = asked.text.rstrip(PUNCTUATION)
        for text in dict.fromkeys([in_digits(asked.text, smallest=2), stem, f'"{stem}"']):
            if text != asked.text:
                retry = yield from self._decode(replace(asked, text=text, draft=()))
                if retry and self._fault(asked, retry) < fault:
                    return retry.text().strip(QUOTES + PUNCTUATION) + asked.text.removeprefix(stem)
        return None

    def _render(self, asked: TranslationRequest, tokens: list[int], start: int, end: int | None) -> str:
        is_opening = not asked.forced and not start
        letters = self._letters(asked.target)
        source = self._cleaned(asked.text)
        text = letters.restore(self._text(tokens[start:end]), source, is_opening)
        if is_opening and end is None and not source.isascii():
            text += letters.dropped(text, source)
        words = " ".join(text.replace("’", "'").split())  # it would mix both apostrophes in one text
        words = in_script(asked.target)(words)
        return spaced(words) if is_opening or text.startswith(" ") else words

    def _text(self, tokens: Sequence[int]) -> str:
        return "".join(self._pieces.get(token, "") for token in tokens)
