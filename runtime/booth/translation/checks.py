"""The last check before a commit: what a translation says that its source doesn't."""

import re
from dataclasses import dataclass
from enum import IntEnum

from booth.languages import ENGLISH, base_language
from booth.text.sentences import UNSPACED
from booth.translation.quantities import unsourced_quantities

SHORTEST = 0.55  # a translation's words for each of its source's
SHORTEST_COPY = 3  # words

_LETTER = rf"[^\W{UNSPACED}]"
# A Chinese word has about two characters.
_WORD = re.compile(rf"(?=\w)[{UNSPACED}]{{1,2}}|{_LETTER}(?:{_LETTER}|['’-])*")
ENGLISH_WORD = re.compile(r"\b(?:[Tt]he|and|with|this|that|were|very|which|they|there|would|you|your|our|from)\b")
_NEGATIONS = {
    "en": re.compile(r"(?i)\b(?:not|never|nobody|nothing|neither|cannot)\b|n['’]t\b"),
    "fr": re.compile(r"(?i)\b(?:ne|pas|non|jamais|aucune?|rien|ni|sans)\b|\bn'(?!importe)"),
    "de": re.compile(r"(?i)\b(?:nichts?|kein\w*|nie|niemals|niemand\w*|weder|ohne)\b"),
    "ro": re.compile(r"(?i)\b(?:nu|nici\w*|nimic|nimeni|fără)\b|\bn-"),
}
# English that is often translated with a negation.
_NEGATIVE_SENSE = re.compile(
    r"(?i)\b(?:no|none|nor|nowhere|only|just|hardly|barely|without|before|ever|yet|wrong|keeps?|kept|out of"
    r"|(?:fail|lack|miss|any)\w*|(?:un|dis|im|ir|il)(?!der)\w{3,}|in\w+[ai]ble|\w+less)\b"
)


class Fault(IntEnum):
    """How badly a translation departs from its source."""

    NONE = 0
    DOUBT = 1  # worth another try, though a good translation can have it
    INVENTION = 2  # never shown


@dataclass(frozen=True)
class Check:
    """The check of one source's translations: their length, and from English their words, quantities and polarity."""

    source: str
    source_language: str
    language: str

    def fault(self, committed: str, new: str, is_whole: bool = True) -> Fault:
        """Of the `new` text. What is already committed can't be mended, and so doesn't count."""
        translation = committed + new
        found = self._unsourced(translation)
        if (found and not found <= self._unsourced(committed)) or (is_whole and self._is_untranslated(translation)):
            return Fault.INVENTION
        is_doubtful = self._may_be_reversed(committed, new, is_whole) or (is_whole and self._lacks_words(translation))
        return Fault.DOUBT if is_doubtful else Fault.NONE

    def is_overlong(self, translation: str) -> bool:
        return len(_WORD.findall(translation)) > 2 * len(_WORD.findall(self.source)) + 2

    @property
    def _is_from_english(self) -> bool:
        return self.source_language == ENGLISH != self.language

    def _unsourced(self, translation: str) -> set[str]:
        found = {"its length"} if self.is_overlong(translation) else set()
        if self._is_from_english:
            said = set(re.findall(r"\w+", self.source.lower()))
            found |= {word.lower() for word in ENGLISH_WORD.findall(translation)} - said
            found |= unsourced_quantities(translation, self.source, base_language(self.language))
        return found

    def _is_untranslated(self, translation: str) -> bool:
        """Nothing, or the English again."""
        written = set(_WORD.findall(translation.lower()))
        is_copy = ENGLISH_WORD.search(translation) and written <= set(_WORD.findall(self.source.lower()))
        return not written or bool(is_copy and self._is_from_english)

    def _lacks_words(self, translation: str) -> bool:
        """It is far too short, or has none of its own, which only a list of names should."""
        written, given = (_WORD.findall(text.lower()) for text in (translation, self.source))
        return len(written) < SHORTEST * len(given) - 1 or (len(written) >= SHORTEST_COPY and written == given)

    def _may_be_reversed(self, committed: str, new: str, is_whole: bool) -> bool:
        negation = _NEGATIONS.get(base_language(self.language))
        if not (negation and self._is_from_english) or negation.search(committed):
            return False
        if _NEGATIONS[ENGLISH].search(self.source):
            return is_whole and not negation.search(new)
        return bool(negation.search(new)) and not _NEGATIVE_SENSE.search(self.source)
