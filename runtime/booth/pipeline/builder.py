"""A stream's transcriber and translations, made of their models. Loading blocks, so this runs in the background."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from booth.errors import BoothError, ModelUnavailable
from booth.glossary import Glossary
from booth.languages import AUTO, ENGLISH
from booth.pipeline.pool import Lease, required
from booth.pipeline.routes import Hop, Routes
from booth.protocol import Latency, Notice
from booth.recognition.recognizer import LanguageIdentifier, LiveSettings, Transcriber
from booth.recognition.whole import WholeTranscriber
from booth.translation.incremental import Translation
from booth.translation.respelling import Respeller
from booth.translation.terms import Terms
from booth.translation.translator import Translator

log = logging.getLogger(__name__)


def term_pairs(glossary: Glossary, hops: Sequence[Hop], shown: Sequence[str]) -> dict[Hop, dict[str, str]]:
    """For each of the hops from one source. Through English, a term travels as its English or else as it is."""
    english = glossary.pairs(ENGLISH)
    pairs = {hop: glossary.pairs(hop.target) for hop in hops}
    for pivot in (hop for hop in hops if hop.target == ENGLISH):
        for hop in (hop for hop in hops if hop.source == ENGLISH):
            if ENGLISH not in shown:
                pairs[pivot] = {term: term for term in pairs[hop]} | pairs[pivot]
            pairs[hop] = {english.get(term, term): written for term, written in pairs[hop].items()}
    return pairs


def translator_of(hop: Hop, lease: Lease) -> Translator:
    return required(lease.hold(hop.model).translator) if hop.model else Respeller()


class Translations(NamedTuple):
    """A stream's translations, each after the one that it follows, and word of the targets that it can't have."""

    translations: dict[Hop, Translation]
    shown: list[str]
    notices: list[Notice]


@dataclass(frozen=True)
class StreamBuilder:
    """One stream's settings and lease. Without a `latency`, speech is recognized and translated in whole stretches."""

    routes: Routes
    lease: Lease
    glossary: Glossary
    latency: Latency | None
    in_room: bool = False  # so it gets what it can of its targets, and English too
    fixed_step: bool = False
    stretch_frames: int | None = None
    _kept_routes: dict[str, list[Hop]] = field(default_factory=dict, init=False)

    def identifier(self) -> LanguageIdentifier:
        return required(self.lease.hold(self.routes.recognizer_of(AUTO)).identifier)

    def transcriber(self, source: str) -> Transcriber:
        recognizer = required(self.lease.hold(self.routes.recognizer_of(source)).recognizer)
        if not self.latency:
            return WholeTranscriber(recognizer.reader(source, self.glossary.terms), self.stretch_frames)
        assert self.lease.slot is not None
        settings = LiveSettings(self.latency, self.lease.slot, self.fixed_step)
        return recognizer.transcriber(source, self.glossary.terms, settings)

    def translations(self, source: str, wanted: Sequence[str]) -> Translations:
        """The recognizer loads beside them."""
        targets = [ENGLISH, *wanted] if self.in_room else self.routes.choose(source, wanted)[1]
        routes = {target: self._route(source, target) for target in targets}
        recognizer = self.routes.recognizer_of(source)
        models = {recognizer, *(hop.model for route in routes.values() for hop in route if hop.model)}
        failures = self.lease.hold_all(models)
        if failures and (recognizer in failures or not self.in_room):
            raise next(iter(failures.values()))

        notices = []
        for target, route in list(routes.items()):
            if error := next((failures[hop.model] for hop in route if hop.model in failures), None):
                notices.append(_notice(target, error))
                del routes[target]
        hops = list(dict.fromkeys(hop for route in routes.values() for hop in route))
        pairs = term_pairs(self.glossary, hops, targets)
        return Translations({hop: self._translation(hop, pairs[hop]) for hop in hops}, targets, notices)

    def _route(self, source: str, target: str) -> list[Hop]:
        """A language keeps its route when a better one appears, since another model can't finish its sentence."""
        if target not in self._kept_routes and (hops := self.routes.route(source, target)):
            self._kept_routes[target] = [*self._route(source, hops[-1].source), hops[-1]]
        return self._kept_routes.get(target, [])

    def _translation(self, hop: Hop, pairs: dict[str, str]) -> Translation:
        translator = translator_of(hop, self.lease)
        policy = translator.policy(self.latency) if self.latency else None
        return Translation(hop.source, hop.target, translator, policy, Terms(pairs, translator.common_words))


def _notice(target: str, error: BaseException) -> Notice:
    is_expected = isinstance(error, BoothError)
    log.error("A room can't be given %s: %s", target, error, exc_info=None if is_expected else error)
    return Notice(
        code=ModelUnavailable.code, message=f"The model for {target} did not load. The server's log says why."
    )
