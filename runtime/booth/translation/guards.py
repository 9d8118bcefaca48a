"""Guards that any family may use, against fragments, hesitations, capitals and repeats."""

import re
from collections.abc import Collection, Hashable, Sequence

LONGEST_LOOP = 12  # tokens in one turn of a loop
FRAGMENT_WORDS = 3

_HUM = re.compile(r"(?i)[aeuä]+h+m*|[hm]*m[hm]+|hm|huh|э+м*|х?м+")


def normalize_case(source: str, common_words: Collection[str]) -> str:
    """A sentence all in capitals gets ordinary case, but for its acronyms."""
    if not (source.isupper() and common_words):
        return source
    lowered = re.sub(r"[\w'’]+", lambda word: word[0].lower() if word[0].lower() in common_words else word[0], source)
    return re.sub(r"\bi\b|(?<!\w)^\W*\w", lambda letter: letter[0].upper(), lowered)


def is_untranslatable(source: str) -> bool:
    """Acronyms, numbers and symbols alone, which are the same in the target."""
    has_words = any(letter.isalpha() and not letter.isupper() for letter in source)
    return not has_words and len(source.split()) <= FRAGMENT_WORDS


def is_hesitation(source: str) -> bool:
    """Nothing but sounds such as "mm-hmm" and "euh", for which a model that listens makes words up."""
    return all(map(_HUM.fullmatch, re.findall(r"\w+", source)))


def _turns(items: Sequence[Hashable], end: int, size: int) -> int:
    """How many times in a row the `size` items before `end` occur."""
    turns = 1
    while (start := end - (turns + 1) * size) >= 0 and items[start : start + size] == items[end - size : end]:
        turns += 1
    return turns


def most_repeats(source: str) -> int:
    """The longest run of one word, phrase or character."""
    words = re.findall(r"\w+", source.casefold())
    runs = [len(run[0]) for run in re.finditer(r"(\S)\1*", source)]
    sizes = range(1, LONGEST_LOOP + 1)
    return max([1, *runs, *(_turns(words, end, size) for size in sizes for end in range(2 * size, len(words) + 1))])


def without_loops(forced: Sequence[int], tokens: list[int], source: str) -> list[int]:
    """Drops the turns of a repeat beyond those in the source. Twice is always allowed: "nous nous", "die die"."""
    everything = [*forced, *tokens]
    if max(map(everything.count, tokens), default=0) <= 2:
        return tokens
    allowed = 0
    kept = list(forced)
    for token in tokens:
        kept.append(token)
        for size in range(1, min(LONGEST_LOOP, len(kept) // 3) + 1):
            if kept[-1 - size] == token and (turns := _turns(kept, len(kept), size)) > 2:
                allowed = allowed or most_repeats(source)
                if turns > allowed:
                    del kept[max(len(kept) - size, len(forced)) :]
                    break
    return kept[len(forced) :]
