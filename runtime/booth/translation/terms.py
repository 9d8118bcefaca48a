"""Enforcing a glossary: a term goes to the translator as a code that it copies, and the code is then replaced."""

import re
from bisect import bisect_left
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from booth.protocol import MAX_TERMS
from booth.text.sentences import UNSPACED, spaced

CODE = "X{}"

_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|[^\w\s-]")


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.casefold().replace("’", "'"))


@lru_cache(2 * MAX_TERMS)  # each of a stream's targets asks for the same terms
def _key(term: str) -> str:
    return " ".join(_tokens(term))


class Masked(NamedTuple):
    """A source with codes in place of its terms."""

    text: str
    codes: dict[str, str]  # what each stands for in the target

    def restore(self, translation: str, opening: bool) -> str:
        if not self.codes:
            return translation

        def written(code: re.Match[str]) -> str:
            term = self.codes[code[0].upper()]
            starts = opening and not translation[: code.start()].strip()
            return term[0].upper() + term[1:] if starts and term.islower() else term

        return re.sub(rf"(?i)(?:{'|'.join(self.codes)})(?!\d)", written, translation)

    def missing(self, translation: str) -> str:
        """The terms that a whole translation lacks, to put after it."""
        lacking = [term for term in self.codes.values() if term.casefold() not in translation.casefold()]
        return spaced(f"({', '.join(dict.fromkeys(lacking))})") if lacking else ""


class Terms:
    """A glossary's terms for one pair of languages.

    Whole words match in any case. A name that is also a `common` word (Bill, US) matches only as it is written.
    """

    def __init__(self, pairs: Mapping[str, str], common: Collection[str] = ()) -> None:
        self._entries: dict[str, list[tuple[str | None, str]]] = {}
        for term, written in sorted(pairs.items(), key=lambda pair: pair[0].islower()):
            is_exact = not term.islower() and (term.lower() in common or (term.isupper() and len(term) <= 3))
            self._entries.setdefault(_key(term), []).append((term if is_exact else None, written))
        self._keys = sorted(self._entries)

    def mask(self, source: str, is_whole: bool = True) -> Masked:
        """Where a source that is not whole ends in the start of a term, that is held back."""
        if not self._entries:
            return Masked(source, {})
        spans = [token.span() for token in _TOKEN.finditer(source)]
        keys = ["".join(_tokens(source[start:end])) for start, end in spans]
        free = (code for number in range(1, len(source) + 2) if (code := CODE.format(number)) not in source.upper())
        codes: dict[str, str] = {}
        text = ""
        copied = 0
        index = 0
        while index < len(spans):
            start = spans[index][0]
            end = index + 1
            found = None
            while end <= len(spans):
                key = " ".join(keys[index:end])
                for exact, written in reversed(self._entries.get(key, [])):
                    if exact in (None, source[start : spans[end - 1][1]]):
                        found = end, written
                if not self._starts_longer_term(key):
                    break
                end += 1
            if end > len(spans) and not is_whole:
                return Masked((text + source[copied:start]).rstrip(), codes)
            if found:
                codes[code := next(free)] = found[1]
                text = text + source[copied:start] + code
                copied = spans[found[0] - 1][1]
            index = found[0] if found else index + 1
        return Masked(text + source[copied:], codes)

    def _starts_longer_term(self, key: str) -> bool:
        index = bisect_left(self._keys, key + " ")
        return index < len(self._keys) and self._keys[index].startswith(key + " ")
