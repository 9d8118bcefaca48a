"""The words that don't belong in a translation of speech, as its transcript shows.

A model that listens may slip into the language that it hears, or into a third, and may go on after the speech ends.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from booth.languages import ENGLISH
from booth.text.scripts import FOREIGN_SCRIPTS, is_in, script_name
from booth.translation.checks import ENGLISH_WORD
from booth.translation.guards import LONGEST_LOOP
from booth.translation.quantities import unsourced_quantities

# In a row, and in lower case. Less may be a borrowed term, or the same in both languages: "water is warm in" is Dutch.
COPIED_WORDS = 4
COPIED_LETTERS = 16
COPIED_SENTENCE_WORDS = 3
MOSTLY = 2 / 3
LONGEST_MINOR_WORD = 4  # letters of one that a title leaves in lower case


def _stem(word: str) -> str:
    """Without the punctuation around it."""
    return re.sub(r"^\W+|\W+$", "", word)


def _keys(words: Sequence[str]) -> list[str]:
    return [_stem(word).casefold() for word in words]


def _repeats(keys: Sequence[str]) -> Iterator[range]:
    """Each phrase that follows itself. A single word may come twice: "nous nous", "die die"."""
    for start in range(len(keys)):
        if start >= 2 and keys[start - 2] == keys[start - 1] == keys[start]:
            yield range(start, start + 1)
        for size in range(2, min(start, LONGEST_LOOP) + 1):
            if keys[start - size : start] == keys[start : start + size]:
                yield range(start, start + size)


@dataclass(frozen=True)
class Strays:
    """The search for them in the translations of one transcript. Each method gives places among the `words`."""

    transcript: str
    source: str
    target: str

    def loops(self, words: Sequence[str]) -> set[int]:
        """The further turns of a phrase, where the speaker repeated none."""
        if any(_repeats(self._said)):
            return set()
        return {index for turn in _repeats(_keys(words)) for index in turn}

    def faults(self, words: Sequence[str], is_whole: bool) -> set[int]:
        """Words in another language, and quantities that the transcript lacks."""
        found = {index for index, word in enumerate(words) if self._is_foreign(_stem(word))}
        for run in self._copied_runs(words):
            if self._is_untranslated(words, run):
                # The rest of a sentence that is mostly a copy is the same language, heard a little otherwise.
                found.update(range(len(words)) if len(run) > MOSTLY * len(words) else run)
            elif not is_whole and run.stop == len(words):  # it may yet become a copy
                found.update(run)
        return found | self._quantities(words)

    @cached_property
    def _said(self) -> list[str]:
        return _keys(self.transcript.split())

    def _is_foreign(self, word: str) -> bool:
        """In another alphabet, or in two, or plainly English though the transcript lacks it."""
        script = script_name(self.target)
        parts = re.findall(r"[^\W\d]+", word)
        is_mixed = any(is_in(part, ["LATIN"]) and is_in(part, ["CYRILLIC", "GREEK"]) for part in parts)
        is_english = self.target != ENGLISH and ENGLISH_WORD.match(word) and word.casefold() not in self._said
        return is_mixed or is_in(word, FOREIGN_SCRIPTS[script]) or bool(is_english)

    def _copied_runs(self, words: Sequence[str]) -> Iterator[range]:
        """The stretches whose every word is in the transcript. A copy may skip some, or hear them in another order."""
        start = 0
        for index, key in enumerate([*_keys(words), None]):
            if key not in self._said:
                if index > start:
                    yield range(start, index)
                start = index + 1

    def _is_untranslated(self, words: Sequence[str], run: range) -> bool:
        """Names and titles are rightly copied, and so are a few words that could be either language's."""
        stems = [_stem(words[index]) for index in run]
        lower = [stem for stem in stems if stem.islower()]
        has_name = any(stem[:1].isupper() and stem != "I" for stem in stems[0 if run.start else 1 :])
        if has_name and len(lower) < len(stems) / 2 + 1 and all(len(stem) <= LONGEST_MINOR_WORD for stem in lower):
            return False
        is_english = self.target != ENGLISH and any(ENGLISH_WORD.match(stem.lower()) for stem in stems)
        is_everything = len(run) == len(words) >= COPIED_SENTENCE_WORDS
        is_long = len(lower) >= COPIED_WORDS and sum(map(len, lower)) >= COPIED_LETTERS
        return is_english or is_long or (is_everything and bool(lower))

    def _quantities(self, words: Sequence[str]) -> set[int]:
        """A quantity may take several words, so these are the words whose loss would change the findings."""
        if self.source != ENGLISH:
            return set()

        def unsourced(kept: Sequence[str]) -> set[str]:
            return unsourced_quantities(" ".join(kept), self.transcript, self.target)

        if not (found := unsourced(words)):
            return set()
        return {
            index
            for index, word in enumerate(words)
            if found - unsourced([*words[:index], "…", *words[index + 1 :]]) or found & unsourced([word])
        }
