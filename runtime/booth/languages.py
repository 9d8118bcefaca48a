"""Languages as users spell them: `fr`, `FR`, `fr-CA`, `fra` and `French` are all `fr`.

Only Chinese keeps its script: `zh` is Simplified, and `zh-Hant` Traditional.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache, lru_cache

import langcodes
from langcodes.tag_parser import LanguageTagError
from opencc import OpenCC

from booth.errors import UnsupportedLanguage

AUTO = "auto"
ENGLISH = "en"
SIMPLIFIED = "zh"
TRADITIONAL = "zh-Hant"
LONGEST_SPELLING = 64


def tag_code(tag: str) -> str:
    """The code for a well-formed language tag."""
    language = langcodes.Language.get(tag).prefer_macrolanguage()
    is_traditional = language.language == SIMPLIFIED and language.maximize().script == "Hant"
    code = language.language or tag
    return TRADITIONAL if is_traditional else "no" if code == "nb" else code  # models call Bokmål Norwegian


def is_language(tag: str) -> bool:
    """False for a family of languages too, and for a private tag such as `x-house`."""
    if len(tag) > LONGEST_SPELLING or not langcodes.tag_is_valid(tag):
        return False
    subtag = langcodes.Language.get(tag).language
    if not (subtag and subtag.isalpha()):  # a private or obsolete tag is valid, and is kept whole
        return False
    code = base_language(tag_code(tag))
    return len(code) == 2 or langcodes.Language.get(code).speaking_population() > 0


@lru_cache(1024)
def language_code(spelling: str) -> str:
    """The code of the language, or the spelling itself where it names none."""
    spelling = spelling.strip()
    if spelling.lower() == AUTO:
        return AUTO
    if len(spelling) > LONGEST_SPELLING:
        return spelling
    if is_language(spelling):
        code = tag_code(spelling)
        if len(base_language(code)) == 2:
            return code
    if "chinese" in spelling.lower() and "traditional" in spelling.lower():
        return TRADITIONAL
    with suppress(LookupError, UnicodeError):
        return tag_code(str(langcodes.find(spelling)))
    return tag_code(spelling) if is_language(spelling) else spelling


def base_language(code: str) -> str:
    return code.partition("-")[0]


def with_scripts(codes: Collection[str]) -> list[str]:
    """A model of Chinese serves both of its scripts."""
    return sorted({*codes, *([SIMPLIFIED, TRADITIONAL] if SIMPLIFIED in map(base_language, codes) else [])})


@cache
def in_script(code: str) -> Callable[[str], str]:
    """Converts text to the language's script."""
    return OpenCC("t2s" if code == SIMPLIFIED else "s2t").convert if base_language(code) == SIMPLIFIED else str


def language_name(code: str) -> str:
    """The code itself where it is malformed."""
    try:
        return langcodes.Language.get(code).display_name()
    except LanguageTagError:
        return code


def choose_language(spelling: str, available: Collection[str], refusal: str) -> str:
    code = language_code(spelling)
    if code not in available:
        listed = ", ".join(sorted(available)) or "none"
        raise UnsupportedLanguage(f"{refusal} {spelling[:LONGEST_SPELLING]!r}. Available: {listed}.")
    return code
