"""Whisper as a translator into English."""

from dataclasses import replace

from booth.audio.vad import joined
from booth.families.whisper.inputs import MOST_FRAMES
from booth.families.whisper.model import Whisper
from booth.jobs import Plan, batched
from booth.protocol import Latency
from booth.translation.guards import without_loops
from booth.translation.policies import CommitPolicy
from booth.translation.translator import Hypothesis, TranslationRequest, Translator

STRIDES: dict[Latency, int] = {"low": 4, "balanced": 6, "quality": 12}  # source words


class WhisperTranslator(Translator):
    """It hears each sentence's audio, and reads none of its transcript."""

    def __init__(self, model: Whisper) -> None:
        self._model = model

    def translate(self, request: TranslationRequest) -> Plan[Hypothesis]:
        tokens: list[int] = []
        if speech := request.speech()[:MOST_FRAMES]:
            opening = self._model.opening(request.source, "translate", "".join(f" {term}." for term in request.terms))
            clip = self._model.clip(joined(speech), opening, request.forced, request.draft)
            limit = min(clip.request.limit, len(speech) // 2 + 8)  # six tokens a second
            clip = replace(clip, request=replace(clip.request, limit=limit), is_speech=True)
            result = yield from batched(self._model.translate, clip)
            tokens = without_loops(request.forced, result.decoded.tokens, request.text)

        def render(start: int, end: int | None) -> str:
            text = self._model.text_of(tokens[start:end]).replace("\ufffd", "")
            return " " + text.lstrip() if text and not (request.forced or start) else text

        return Hypothesis(tokens, render)

    def policy(self, latency: Latency) -> CommitPolicy:
        """Words are committed where two translations in a row agree."""
        return CommitPolicy(patience=STRIDES[latency], stride=STRIDES[latency])

    def starts_word(self, token: int) -> bool:
        return self._model.text_of([token]).startswith(" ")

    def spell(self, text: str) -> list[int]:
        return self._model.tokens_of(text)
