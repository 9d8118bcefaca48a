"""The installed models, and the way through them from each source to each target."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, TypedDict

from booth.errors import ModelUnavailable, UnsupportedLanguage
from booth.inference.catalog import (
    CANARY,
    DEFAULT_RECOGNIZER,
    DEFAULT_TRANSLATOR,
    DEFAULT_WHISPER,
    WHISPER_LANGUAGES,
    installed_opus_models,
)
from booth.inference.gpus import open_device
from booth.languages import AUTO, ENGLISH, base_language, choose_language, language_code, with_scripts
from booth.pipeline.pool import Model

NO_WHISPER = "none"
# The routes of docs/performance.md, with their recognizers first.
MEASURED = {
    ("en", "fr"): [DEFAULT_RECOGNIZER, DEFAULT_TRANSLATOR],
    ("en", "de"): [DEFAULT_RECOGNIZER, DEFAULT_TRANSLATOR],
    ("fr", "en"): [DEFAULT_RECOGNIZER, DEFAULT_WHISPER],
    ("de", "en"): [DEFAULT_RECOGNIZER, DEFAULT_WHISPER],
    ("zh", "en"): [DEFAULT_WHISPER, DEFAULT_WHISPER],
    ("fr", "de"): [DEFAULT_RECOGNIZER, DEFAULT_WHISPER, DEFAULT_TRANSLATOR],
    ("zh", "fr"): [DEFAULT_WHISPER, DEFAULT_WHISPER, DEFAULT_TRANSLATOR],
}


class Hop(NamedTuple):
    """One translation on the way from a source to a target."""

    model: Model | None  # none is needed between the scripts of Chinese
    source: str
    target: str


class Route(TypedDict):
    """The way from a source to a target, as users are shown it."""

    source: str
    target: str
    through: list[str]
    recognizer: str
    translators: list[str]
    measured: bool


def _preference(model: Model) -> tuple[bool, int]:
    """One of text is cheaper than one of speech, and one of few languages better than one of many."""
    return model.name == CANARY, len(model.manifest.sources + model.manifest.targets)


class Routes:
    """A recognizer, the translators, and a `fallback` recognizer that hears other languages and detects them."""

    def __init__(
        self, recognizer: str, translators: Sequence[str], fallback: str | None, device: str, slots: int
    ) -> None:
        """The default fallback is prepared for the default recognizer, and serves beside another where it is there."""
        self.recognizer = Model(recognizer, "recognizer", device, slots)
        self.named_translators = [Model(name, "translator", device) for name in translators]
        self._fallback = None
        if fallback != NO_WHISPER:
            self._fallback = Model(fallback or DEFAULT_WHISPER, "recognizer", device, slots)
            self._fallback.may_export = bool(fallback) or self.recognizer.name == DEFAULT_RECOGNIZER
        self._is_fallback_named = bool(fallback)
        self._device = device
        self._reachable: dict[tuple[str, bool], list[str]] = {}
        self.revision = 0  # it rises whenever `refresh` finds more

    @cached_property
    def translators(self) -> list[Model]:
        """In order of preference. Of the bundles that were not named, only OPUS-MT's and Canary's serve."""
        return self._with_prepared([])

    @cached_property
    def fallback(self) -> Model | None:
        if self.recognizer.family.identifies_languages:
            return self.recognizer
        return self._fallback if self._fallback and (self._fallback.may_export or self._fallback.is_prepared) else None

    def refresh(self) -> bool:
        """Takes up the models that have been prepared meanwhile, and says whether there were any."""
        translators = self._with_prepared(self.translators[len(self.named_translators) :])
        gains_fallback = not self.fallback and bool(self._fallback and self._fallback.is_prepared)
        if translators == self.translators and not gains_fallback:
            return False
        self.fallback = self._fallback if gains_fallback else self.fallback
        self.translators = translators
        self._reachable = {}
        self.revision += 1
        return True

    def prepare(self) -> ModelUnavailable | None:
        """Exports what is missing, after which nothing more is. Gives the failure of an optional fallback."""
        failure = None
        models: list[Model] = [self.recognizer, *self.translators]
        for model in models + ([self.fallback] if self.fallback else []):
            try:
                family = model.family
            except ModelUnavailable as error:
                if model in models or self._is_fallback_named:
                    raise
                self.fallback = None
                failure = error
            else:
                if model not in models and not family.identifies_languages:
                    raise ModelUnavailable(f"{model.name} is not a Whisper model")
            model.may_export = False
        return failure

    @property
    def sources(self) -> list[str]:
        return with_scripts([*self.recognizer.manifest.sources, *self._fallback_languages])

    @property
    def can_detect(self) -> bool:
        return len(self._fallback_languages) > 1

    def spoken(self, source: str) -> str:
        if language_code(source) != AUTO:
            return choose_language(source, self.sources, "Booth can't recognize")
        if not self.can_detect:
            raise UnsupportedLanguage("Detecting the language needs Whisper. `booth models add auto` prepares it.")
        return AUTO

    def recognizer_of(self, source: str) -> Model:
        return self.fallback if self.fallback and source not in self.recognizer.manifest.sources else self.recognizer

    def route(self, source: str, target: str, spoken: bool = True) -> list[Hop]:
        """Direct, or through English. Only the first hop can hear speech, which also reaches English by the fallback.

        Empty where there is no way.
        """
        if source == target:
            return []
        if base_language(source) == base_language(target):
            return [Hop(None, source, target)]
        if direct := self._hop(source, target, spoken):
            return direct
        onward = self._hop(ENGLISH, target, spoken=False)
        if source == ENGLISH or not (onward or target == ENGLISH):
            return []
        first = self._hop(source, ENGLISH, spoken) or (self._fallback_hop(source) if spoken else [])
        return first + onward if first else []

    def targets(self, source: str, spoken: bool = True) -> list[str]:
        reachable = self._reachable  # which another thread's `refresh` may replace
        if (source, spoken) not in reachable:
            reachable[source, spoken] = self._find_targets(source, spoken)
        return list(reachable[source, spoken])

    def _find_targets(self, source: str, spoken: bool) -> list[str]:
        written = [ENGLISH, source, *(code for model in self.translators for code in model.manifest.targets)]
        if source == AUTO:
            return sorted([ENGLISH, *self.targets(ENGLISH, spoken=False)])  # those that every source reaches
        return [target for target in with_scripts(written) if self.route(source, target, spoken)]

    def target(self, source: str, target: str, spoken: bool = True) -> str:
        try:
            return choose_language(target, self.targets(source, spoken), f"Booth can't translate {source} into")
        except UnsupportedLanguage as error:
            pair = f"{ENGLISH if source == AUTO else source}-{language_code(target)}"
            advice = (
                f" `booth models add {pair}` may add it." if language_code(target) in WHISPER_LANGUAGES.split() else ""
            )
            raise UnsupportedLanguage(f"{error}{advice}") from None

    def choose(self, source: str, targets: Sequence[str]) -> tuple[str, list[str]]:
        """The codes of languages that can be served."""
        source = self.spoken(source)
        codes = (self.target(source, target) for target in targets if language_code(target) != source)
        return source, list(dict.fromkeys(codes))

    def describe(self) -> list[Route]:
        return [self._describe(source, target) for source in self.sources for target in self.targets(source)]

    def _describe(self, source: str, target: str) -> Route:
        hops = self.route(source, target)
        models = [self.recognizer_of(source), *(hop.model for hop in hops if hop.model)]
        names = [model.manifest.checkpoint if model.is_prepared else model.name for model in models]
        return Route(
            source=source,
            target=target,
            through=[hop.target for hop in hops[:-1]],
            recognizer=names[0],
            translators=names[1:],
            measured=MEASURED.get((source, target)) == names,
        )

    @property
    def _fallback_languages(self) -> list[str]:
        if not self.fallback:
            return []
        return self.fallback.manifest.sources if self.fallback.is_prepared else WHISPER_LANGUAGES.split()

    def _with_prepared(self, found: list[Model]) -> list[Model]:
        """The named translators, then those `found` before and any others that are prepared."""
        names = [*installed_opus_models(open_device(self._device).precision), CANARY]
        taken = {model.name for model in self.named_translators + found}
        models = [Model(name, "translator", self._device) for name in names if name not in taken]
        for model in models:
            model.may_export = False
        prepared = [model for model in models if model.is_prepared]
        return self.named_translators + sorted(found + prepared, key=_preference)

    def _hop(self, source: str, target: str, spoken: bool) -> list[Hop]:
        for model in self.translators:
            has_pair = source in with_scripts(model.manifest.sources) and target in with_scripts(model.manifest.targets)
            if has_pair and (not model.family.translates_speech or (spoken and ENGLISH in (source, target))):
                return [Hop(model, source, target)]
        return []

    def _fallback_hop(self, source: str) -> list[Hop]:
        model = self.fallback
        if not model or base_language(source) not in self._fallback_languages:
            return []
        return [] if model.is_prepared and not model.manifest.targets else [Hop(model, source, ENGLISH)]
