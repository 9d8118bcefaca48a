"""Canary as a translator of speech, checked against the transcript."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from booth.audio.features import FRAME_SECONDS
from booth.audio.vad import Frame
from booth.decoding.requests import Decoded, Request
from booth.families.canary.model import MOST_TOKENS, Canary, Clip
from booth.families.conformer.inputs import MAX_FRAMES
from booth.jobs import Plan, batched
from booth.languages import ENGLISH
from booth.protocol import Latency
from booth.text.sentences import spaced
from booth.translation.checks import Check
from booth.translation.guards import is_hesitation, without_loops
from booth.translation.policies import AlignmentPolicy
from booth.translation.spoken import as_written
from booth.translation.strays import Strays
from booth.translation.translator import Hypothesis, TranslationRequest, Translator

GAP = "…"
DOTS = "..."  # the vocabulary lacks the single character
LIKELY = 0.5  # the least likelihood of a sentence. Unclear speech gives less, and words that nobody said.
SPARE_TOKENS = 16  # beyond one for each of the transcript's characters
FRAMES_AHEAD = 40  # of an open sentence's committed words, which is more than any policy waits for
POLICIES: dict[Latency, AlignmentPolicy] = {
    "low": AlignmentPolicy(frames=4, probability=0.6, settled_frames=20),
    "balanced": AlignmentPolicy(frames=12, probability=0.7, settled_frames=30),
    "quality": AlignmentPolicy(frames=20, probability=0.7, settled_frames=40),
}


Word = Sequence[int]  # its tokens


class CanaryTranslator(Translator):
    """It hears each sentence's audio. The transcript only shows what must not be committed."""

    def __init__(self, model: Canary) -> None:
        self._model = model
        self._vocabulary = model.vocabulary
        self._gap = self.spell(GAP)

    def policy(self, latency: Latency) -> AlignmentPolicy:
        return POLICIES[latency]

    def starts_word(self, token: int) -> bool:
        return self._vocabulary.text_of([token]).startswith(" ")

    def spell(self, text: str) -> list[int]:
        return self._vocabulary.tokens_of(text.replace(GAP, DOTS))

    def translate(self, request: TranslationRequest) -> Plan[Hypothesis]:
        speech = request.speech()[:MAX_FRAMES]
        said = as_written(request.text) if request.source == ENGLISH else request.text
        if is_hesitation(said) or not speech:
            return self._hypothesis(request, [])
        if isinstance(request.policy, AlignmentPolicy):
            return (yield from self._unfinished(request, speech, request.policy))
        return (yield from self._whole(request, speech))

    def _unfinished(self, asked: TranslationRequest, speech: list[Frame], policy: AlignmentPolicy) -> Plan[Hypothesis]:
        """It ends before its first stray word, which more speech may mend."""
        transcribed = sum((frame.number + 0.5) * FRAME_SECONDS < asked.transcribed_until for frame in speech)
        speech = speech[: transcribed + FRAMES_AHEAD]
        is_heard = policy.hearing_test(len(speech), transcribed)
        request = replace(self._request(asked), is_safe=is_heard, most_unsafe=policy.most_unsafe)
        decoded = yield from batched(self._model.decode, Clip(speech, request))

        committed = self._words(asked.forced)
        new = self._words(decoded.tokens)
        texts = self._texts(committed + (new if decoded.has_ended else new[:-1]))  # the last may be cut
        strays = _strays(asked)
        found = strays.loops(texts) | strays.faults(texts, is_whole=False)
        end = min((index for index in found if index >= len(committed)), default=None)
        words = (committed + new)[:end]
        if self._is_overlong(asked, words):
            return self._hypothesis(asked, [])
        return self._hypothesis(asked, words, policy.count_safe(decoded, len(speech)))

    def _whole(self, asked: TranslationRequest, speech: list[Frame]) -> Plan[Hypothesis]:
        """Loops are cut, and a gap stands for other stray words. One stands for all where the model has failed."""
        decoded = yield from batched(self._model.decode, Clip(speech, self._request(asked)))
        committed = self._words(asked.forced)
        new = self._words(without_loops(asked.forced, decoded.tokens, asked.text))
        strays = _strays(asked)
        loops = strays.loops(self._texts(committed + new))
        new = [word for index, word in enumerate(new, len(committed)) if index not in loops]
        if not _is_credible(decoded) or self._is_overlong(asked, committed + new):
            return self._hypothesis(asked, [asked.forced, self._gap])

        faults = strays.faults(self._texts(committed + new), is_whole=True)
        words = list(committed)
        for is_stray, run in groupby(enumerate(new, len(committed)), lambda each: each[0] in faults):
            words += [self._gap] if is_stray else [word for _, word in run]
        return self._hypothesis(asked, words)

    def _request(self, asked: TranslationRequest) -> Request:
        limit = min(len(_transcript(asked)) + SPARE_TOKENS, MOST_TOKENS)
        forced = asked.forced[-MOST_TOKENS:]
        draft = asked.draft[: max(0, limit - len(forced))]
        return Request([], limit, forced, draft, self._vocabulary.prompt(asked.source, asked.target))

    def _words(self, tokens: Sequence[int]) -> list[Word]:
        starts = [index for index, token in enumerate(tokens) if not index or self.starts_word(token)]
        return [tokens[start:end] for start, end in pairwise([*starts, len(tokens)])]

    def _texts(self, words: Sequence[Word]) -> list[str]:
        return [self._vocabulary.text_of(word).strip() for word in words]

    def _is_overlong(self, asked: TranslationRequest, words: Sequence[Word]) -> bool:
        return Check(_transcript(asked), asked.source, asked.target).is_overlong(" ".join(self._texts(words)))

    def _hypothesis(self, asked: TranslationRequest, words: Sequence[Word], safe: int = 0) -> Hypothesis:
        """`words` begin with the committed ones, if there are any new."""
        tokens = [token for word in words for token in word][len(asked.forced) :]

        def render(start: int, end: int | None) -> str:
            text = self._vocabulary.text_of(tokens[start:end]).replace(DOTS, GAP)
            return text if asked.forced or start else spaced(text.lstrip())

        return Hypothesis(tokens, render, min(safe, len(tokens)))


def _is_credible(decoded: Decoded) -> bool:
    """It ended by itself, and is likely. The few tokens that end a committed start say too little of that."""
    is_likely = decoded.request.forced or (decoded.tokens and decoded.likelihood >= LIKELY)
    return decoded.has_ended and bool(is_likely)


def _transcript(asked: TranslationRequest) -> str:
    """With the glossary's terms, for which the text has only codes."""
    return " ".join([asked.text, *asked.terms])


def _strays(asked: TranslationRequest) -> Strays:
    return Strays(_transcript(asked), asked.source, asked.target)
