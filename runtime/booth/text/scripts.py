"""The alphabets of the European languages."""

import unicodedata
from collections.abc import Collection

# Latin is never foreign, since every language writes some names in it.
FOREIGN_SCRIPTS: dict[str, tuple[str, ...]] = {
    "Latin": ("CYRILLIC", "GREEK"),
    "Cyrillic": ("GREEK",),
    "Greek": ("CYRILLIC",),
}
_SCRIPTS = {"bg": "Cyrillic", "ru": "Cyrillic", "uk": "Cyrillic", "el": "Greek"}


def script_name(language: str) -> str:
    return _SCRIPTS.get(language, "Latin")


def is_in(text: str, scripts: Collection[str]) -> bool:
    """Whether any of its letters is."""
    return any(unicodedata.name(letter, " ").partition(" ")[0] in scripts for letter in text)
