"""Parakeet can't be told its language, but it can be kept from writing in another script."""

from booth.text.scripts import FOREIGN_SCRIPTS, script_name

BANNED_SCRIPTS: dict[str, tuple[str, ...]] = {"any": (), **FOREIGN_SCRIPTS}


def script_of(language: str) -> int:
    """Its row in the transducer's table of bans."""
    return list(BANNED_SCRIPTS).index(script_name(language))
