"""Where sentences end, in speech and in text. The translator takes one sentence at a time."""

import re

PUNCTUATION = ".,?!:;…"  # what closes a word
CLAUSE_LIMIT = 50  # words after which a comma ends a segment
WORD_LIMIT = 70

HAN = "\u3000-\u303f\u3400-\u9fff\uff00-\uffef"  # with its punctuation

_UNIT = re.compile(rf"\s*(?:[{HAN}]|[^\s{HAN}]+)")
_CLOSERS = "\"'”’»)]"
_ABBREVIATION = re.compile(
    r"\W*(?:(?:\w\.){2,}|[^\W\dI]\.|(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|Ft|Jr|Sr|Gen|Gov|Sen|Rep|Rev|Lt|Col|Capt|Sgt|Fig|Inc|Ltd|Co"
    r"|Corp|Ph\.D|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|Mme|Mlle|Nr|Hr|Fr|Sra|vs|cf|ca|approx|bzw)\.)"
)


def units(text: str) -> list[str]:
    """Words, or characters in Chinese, each with the space before it."""
    return _UNIT.findall(text)


def is_unspaced(text: str) -> bool:
    """Whether it starts in a script that has no spaces between its words."""
    return bool(re.match(f"[{HAN}]", text))


def has_full_stop(word: str) -> bool:
    return word.rstrip(_CLOSERS).endswith((".", "?", "!", "…")) and not _ABBREVIATION.fullmatch(word)


def ends_segment(word: str, following: str, count: int, paused: bool = False) -> bool:
    """Whether a segment ends between its `count`th word and the following one."""
    if count >= WORD_LIMIT or (count >= CLAUSE_LIMIT and word.endswith((",", ";", ":"))):
        return True
    first = next((letter for letter in following if letter.isalnum()), "")
    if paused and word[-1].isalnum() and first.isupper() and not re.match(r" ?I\b", following):
        return True  # the recognizer left the full stop out
    numbered = word == "No." and first.isdigit()
    return has_full_stop(word) and bool(first) and not first.islower() and not numbered


def split_sentences(text: str) -> list[str]:
    sentences: list[list[str]] = []
    for word in text.split():
        if not sentences or ends_segment(sentences[-1][-1], word, len(sentences[-1])):
            sentences.append([])
        sentences[-1].append(word)
    return [
        piece.strip()
        for words in sentences
        for piece in re.split(r"(?<=[。！？])(?![。！？”」』）]|$)", " ".join(words))
    ]
