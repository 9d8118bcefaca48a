"""Spoken English as it would be written. Live recognition spells numbers out, and T5 garbles the long ones."""

import re

from text_to_num import alpha2digit

SMALLEST_IN_DIGITS = 10


def _percentage(phrase: re.Match[str]) -> str:
    number = alpha2digit(phrase[1], "en", 0)
    return f"{number}%" if number.isdigit() else phrase[0]


def as_written(text: str) -> str:
    text = re.sub(r"\b[Aa] (?=hundred\b|thousand\b)", "one ", text)
    parts = re.split(r"\b((?:m|b|tr)illion)\b", text)  # these stay words: "3.5 million"
    parts[::2] = [alpha2digit(part, "en", SMALLEST_IN_DIGITS) for part in parts[::2]]
    text = re.sub(r"(?<![\d.,] )\b(1[1-9]|20) (\d\d)\b(?! \d)", r"\1\2", "".join(parts))  # a year, but not counting
    text = re.sub(r"\b(\w+) per ?cent\b", _percentage, text)
    return re.sub(r"\b[B-HJ-Z](?: [A-Z]\b)*(?: [B-HJ-Z]\b)", lambda letters: letters[0].replace(" ", ""), text)
