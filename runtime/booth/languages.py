"""Languages as users spell them: `fr`, `FR`, `fr-CA`, `fra` and `French` are all `fr`."""

from collections.abc import Collection
from contextlib import suppress

import langcodes

from booth.errors import UnsupportedLanguage


def language_code(spelling: str) -> str:
    """The code of the language, or the spelling itself where it names none."""
    spelling = spelling.strip()
    with suppress(ValueError):
        language = langcodes.Language.get(spelling).prefer_macrolanguage()
        if language.language and len(language.language) == 2:
            return language.language
    with suppress(LookupError):
        return langcodes.find(spelling).language or spelling
    return spelling


def language_name(code: str) -> str:
    return langcodes.Language.get(code).display_name()


def choose_language(spelling: str, available: Collection[str], refusal: str) -> str:
    code = language_code(spelling)
    if code not in available:
        raise UnsupportedLanguage(f"{refusal} {spelling!r}. Available: {', '.join(sorted(available)) or 'none'}.")
    return code
