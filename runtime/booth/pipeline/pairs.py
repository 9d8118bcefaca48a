"""Preparing the default models for a pair of languages."""

import logging

from booth.errors import ModelUnavailable, UnsupportedLanguage
from booth.inference.catalog import (
    CANARY,
    CANARY_LANGUAGES,
    DEFAULT_RECOGNIZER,
    DEFAULT_TRANSLATOR,
    DEFAULT_WHISPER,
    OPUS_MT,
    T5_TARGETS,
    prepare,
)
from booth.inference.gpus import open_device
from booth.languages import AUTO, ENGLISH, base_language, is_language, language_code
from booth.pipeline.routes import Route, Routes

log = logging.getLogger(__name__)


def split_pair(pair: str) -> tuple[str, str | None]:
    """`en-zh`, `en-zh-Hant` and `French:German` are pairs, and `zh-Hant` and `pt-BR` single languages."""
    parts = pair.replace(":", "-").split("-")
    starts = [
        index
        for index, part in enumerate(parts)
        if index and (part.islower() or len(part) > 4) and part not in ("hans", "hant")
    ]
    middle = pair.index(":") if ":" in pair else len("-".join(parts[: min(starts, default=len(parts))]))
    source = language_code(pair[:middle])
    target = language_code(pair[middle + 1 :]) if pair[middle:] else None
    if not ((source == AUTO or is_language(source)) and (target is None or is_language(target))):
        raise UnsupportedLanguage(f"{pair!r} names no pair of languages. Write it like en-zh.")
    return source, target


def _translators_of(source: str, target: str) -> list[str]:
    """The models that may have the pair, the best first."""
    if source == ENGLISH and target in T5_TARGETS:
        return [DEFAULT_TRANSLATOR]
    has_canary = any({source, target} == {ENGLISH, code} for code in CANARY_LANGUAGES.split())
    return [f"{OPUS_MT}{base_language(source)}-{base_language(target)}", *[CANARY] * has_canary]


def add_pair(pair: str, device: str) -> list[Route]:
    """Tries a direct translator, then Canary, then the two halves through English. Gives the route that results."""
    source, target = split_pair(pair)
    precision = open_device(device).precision
    failed = []

    def routes() -> Routes:
        return Routes(DEFAULT_RECOGNIZER, [DEFAULT_TRANSLATOR], None, device, slots=1)

    def fetch(first: str, second: str) -> bool:
        return any(map(fetch_model, _translators_of(first, second)))

    def fetch_model(name: str) -> bool:
        try:
            return bool(prepare(name, "translator", precision))
        except ModelUnavailable:
            failed.append(name)
            return False

    prepare(routes().recognizer_of(routes().spoken(source)).name, "recognizer", precision)
    if not target:
        return []
    source = ENGLISH if source == AUTO else source
    if base_language(source) != base_language(target) and not fetch(source, target) and ENGLISH not in (source, target):
        fetch_model(_translators_of(ENGLISH, target)[0])  # the second half is given text
        fetch(source, ENGLISH)
    if not (hops := routes().route(source, target)) and source != target:
        raise ModelUnavailable(
            f"{' and '.join(failed)} could not be prepared, so nothing translates {source} into {target}. A Marian "
            f"checkpoint or a run of `booth train` would serve, as `booth serve --translator FOLDER`. Booth has "
            f"{source} into: {', '.join(routes().targets(source))}."
        )
    if any(hop.model and hop.model.name == DEFAULT_WHISPER for hop in hops):
        prepare(DEFAULT_WHISPER, "recognizer", precision)
    if failed:
        log.warning("%s could not be prepared. This route serves instead:", " and ".join(failed))
    return [route for route in routes().describe() if (route["source"], route["target"]) == (source, target)]
