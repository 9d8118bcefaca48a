"""What each column of a glossary file holds, by its heading."""

import re
from difflib import get_close_matches
from functools import cache
from itertools import product
from string import ascii_lowercase
from typing import NamedTuple

from booth.languages import AUTO, is_language, language_code, language_name

KEEP = "keep"
IGNORED = "notes"
AMBIGUOUS = {"id", "no", "nr", "cat", "src", "to"}  # everyday headings that are also languages' codes
MISSPELT = 0.8  # the similarity at which a heading is taken for a slip of the keys

# Also beside a language's name, as in "French definition".
_NOTES = re.compile(r"(?<![a-z])(note|comment|description|definition|context|example|remark|status)s?(?![a-z])")


class Columns(NamedTuple):
    """A glossary's header."""

    roles: list[str]  # for each column: a language's code, KEEP, IGNORED, or "" where it has no heading
    source: str
    unknown: list[str]  # the headings that were ignored without saying that they are notes


def is_header(cells: list[str], source: str) -> bool:
    languages = {_role(cell) for cell in cells} - {None, "", KEEP, IGNORED}
    return bool(languages) if language_code(source) == AUTO else language_code(source) in languages


def read_columns(headings: list[str], rows: list[list[str]], source: str) -> Columns:
    """Raises a ValueError whose message follows the file's name."""
    source = language_code(source)
    roles = []
    unknown = []
    for index, heading in enumerate(headings):
        role = _role(heading)
        if heading.lower() in AMBIGUOUS:
            cells = [row[index] for row in rows if index < len(row) and row[index]]
            role = _ambiguous_role(heading, cells, source)
        if role is None:
            unknown.append(heading)
        roles.append(IGNORED if role is None else role)
    named = [role for role in roles if role not in ("", IGNORED)]
    languages = [role for role in named if role != KEEP]
    if source == AUTO and languages:
        source = languages[0]
    if source not in languages:
        wanted = "the language of its terms" if source == AUTO else source
        found = f", but it has {', '.join(map(repr, headings[:5]))[:200]}" if headings else ""
        raise ValueError(f"needs a first line that names {wanted}, and perhaps other languages and {KEEP}{found}.")
    if twice := next((role for role in named if named.count(role) > 1), None):
        both = [heading for heading, role in zip(headings, roles, strict=True) if role == twice]
        raise ValueError(f"has several columns for {twice}: {', '.join(map(repr, both))}. Name all but one {IGNORED}.")
    for heading in unknown:
        if meant := get_close_matches(heading.lower(), _known_headings(), 1, MISSPELT):
            raise ValueError(f"has a column {heading!r}. Name it {meant[0]!r} if that is meant, or else {IGNORED!r}.")
    return Columns(roles, source, unknown)


def _role(heading: str) -> str | None:
    """None where the heading is unknown."""
    if heading.lower() in (KEEP, ""):
        return heading.lower()
    if _NOTES.search(heading.lower()):
        return IGNORED
    code = language_code(heading)
    return code if is_language(code) else None


def _ambiguous_role(heading: str, cells: list[str], source: str) -> str:
    """`ID` over 1, 2, 3 is no Indonesian. Over words, only the lower-case code, or the source, is a language."""
    code = language_code(heading)
    numbered = sum(any(map(str.isdigit, cell)) for cell in cells)
    if numbered > len(cells) / 2:
        return IGNORED
    if code in (heading, source):
        return code
    if not cells:
        return IGNORED
    raise ValueError(
        f"has a column {heading!r}, which may be {language_name(code)}. Name it {code!r} if so, or else {IGNORED!r}."
    )


@cache
def _known_headings() -> list[str]:
    codes = ("".join(letters) for letters in product(ascii_lowercase, repeat=2))
    return [KEEP, *(language_name(code).lower() for code in codes if is_language(code))]
