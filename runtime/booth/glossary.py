"""Terms that recognition should favour, with what they are in each target."""

import logging
import re
import unicodedata
from collections.abc import Mapping
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from booth.errors import BadFile, BadMessage, TooLarge, UnsupportedLanguage, explain
from booth.languages import AUTO, LONGEST_SPELLING, is_language, language_code
from booth.protocol import EVERY_LANGUAGE, MAX_TERMS, GlossaryTable
from booth.text.controls import without_controls
from booth.text.files import read_bytes
from booth.text.glossary_columns import IGNORED, KEEP, Columns, is_header, read_columns
from booth.text.spreadsheets import MAX_BYTES, SAVE_AS_UNICODE, Row, Sheet, read_sheet

# What people type, and then TRUE and FALSE as Excel writes them in each of its languages.
YES = {"yes", "y", "x", "1", "✓", "✔", "oui", "ja", "sí", "si", "sì", "sim", "да", "是"}
YES |= {"true", "vrai", "wahr", "verdadero", "vero", "verdadeiro", "waar", "sant", "sann", "sand", "tosi", "igaz"}
YES |= {"prawda", "pravda", "doğru", "истина"}
NO = {"", "no", "n", "0", "-", "non", "nein", "nee", "nej", "não", "нет", "否"}
NO |= {"false", "faux", "falsch", "falso", "onwaar", "falskt", "usann", "falsk", "epätosi", "hamis"}
NO |= {"fałsz", "nepravda", "yanliş", "ложь"}

# The languages that Excel saves as Windows-1252. Another's letters would be read as these languages' letters.
WESTERN = {"af", "br", "ca", "cy", "da", "de", "en", "es", "eu", "fi", "fil", "fo", "fr", "ga", "gl", "id", "is", "it"}
WESTERN |= {"la", "lb", "ms", "nl", "nn", "no", "oc", "pt", "sv", "sw"}
IF_MISREAD = f"If that is wrong, it is damaged or in another encoding: {SAVE_AS_UNICODE}."

LONGEST_TERM = 200
LONGEST_DECOMPOSED = 4 * LONGEST_TERM  # composing takes quadratic time, so a text that can't be a term is spared it

_LOST_LETTERS = re.compile(r"\?[\w?]|^\?$")  # Excel writes ? for each letter that its code page lacks
_FORMULA_ERROR = re.compile(r"#(N/A|NV|[\w/¡¿]+[!?])")
_TABLE: TypeAdapter[GlossaryTable] = TypeAdapter(GlossaryTable)

log = logging.getLogger(__name__)


def _tidy(text: str) -> str:
    """Accents are composed and zero-width spaces left out, as recognizers write them."""
    line = " ".join(without_controls(text).replace("\u200b", "").split())
    return unicodedata.normalize("NFC", line) if len(line) <= LONGEST_DECOMPOSED else line


def _tidy_pairs(pairs: Mapping[str, str | None]) -> dict[str, str]:
    """Most tables are tidy already, which is far quicker to see in one string than term by term."""
    filled = {term: written or term for term, written in pairs.items()}
    joined = " ".join(["", *filled, *filled.values(), ""])
    if joined.isprintable() and "  " not in joined and unicodedata.is_normalized("NFC", joined):
        return filled
    tidied = {_tidy(term): _tidy(written) for term, written in filled.items()}
    tidied.pop("", None)
    return tidied


class Glossary:
    """A stream's terms, and their translations by target."""

    def __init__(self, table: Mapping[str, Mapping[str, str | None]] | None = None) -> None:
        """By target language, or `*` for all: each term's translation, or None to keep it as it is."""
        self._pairs: dict[str, dict[str, str]] = {}
        terms: dict[str, str] = {}
        for language, pairs in (table or {}).items():
            code = language if language == EVERY_LANGUAGE else language_code(language)
            if code != EVERY_LANGUAGE and not is_language(code):
                raise BadMessage(f"The glossary has terms for {language!r}, which is no language")
            tidied = _tidy_pairs(pairs)
            self._pairs.setdefault(code, {}).update(tidied)
            terms |= tidied
            if len(terms) > MAX_TERMS:
                raise TooLarge(f"The glossary may have {MAX_TERMS} terms at most")
        self.terms = list(terms)

    def pairs(self, target: str) -> dict[str, str]:
        return self._pairs.get(EVERY_LANGUAGE, {}) | self._pairs.get(target, {})


class GlossaryFile(NamedTuple):
    """A glossary as read from a file, with what its owner should know about how it was read."""

    table: GlossaryTable
    sheet: Sheet
    notices: list[str]


def source_code(spelling: str) -> str:
    """The code of a glossary's source, which needs no model."""
    code = language_code(spelling)
    if code != AUTO and not is_language(code):
        raise UnsupportedLanguage(f"The source {spelling[:LONGEST_SPELLING]!r} is no language")
    return code


def read_glossary(path: str | Path, source: str) -> GlossaryTable:
    """Reads a file as `parse_glossary` does, and logs its notices."""
    parsed = parse_glossary(read_bytes(Path(path), MAX_BYTES + 1), source, str(path))
    for notice in parsed.notices:
        log.warning("%s", notice)
    return parsed.table


def parse_glossary(data: bytes, source: str, name: str = "The glossary") -> GlossaryFile:
    """CSV, TSV or .xlsx, whose header names languages and perhaps `keep`. With `auto`, terms come first."""
    source = source_code(source)
    sheet = read_sheet(data, name, lambda cells: is_header([_tidy(cell) for cell in cells], source))
    rows = [Row(number, list(map(_tidy, cells)), dates) for number, cells, dates in sheet.rows]
    header, *entries = [row for row in rows if any(row.cells)] or [Row(1, [])]
    try:
        columns = read_columns(header.cells, [row.cells for row in entries], source)
    except ValueError as error:
        raise BadFile(" ".join([f"{name} {error}", *_encoding_notices(name, sheet)])) from error
    table: GlossaryTable = {}
    for row in entries:
        if row.cells == header.cells:  # where two files were joined
            continue
        try:
            _add_row(table, columns.source, _read_row(row, columns, sheet.is_unicode))
        except ValueError as error:
            raise BadFile(f"{name}, line {row.number}: {error}") from error
    notices = _notices(name, sheet, columns)
    count = len(set(chain.from_iterable(table.values())))
    if count > MAX_TERMS:
        raise BadFile(f"{name} has {count} terms, and may have {MAX_TERMS}")
    if not count:
        notices.append(f"{name} has no terms.")
    try:
        return GlossaryFile(_TABLE.validate_python(table), sheet, notices)
    except ValidationError as error:
        raise BadFile(f"{name}: {explain(error)}") from error


def _notices(name: str, sheet: Sheet, columns: Columns) -> list[str]:
    unknown = ", ".join(map(repr, columns.unknown))
    ignored = [f"{name}: ignoring the columns that name no language: {unknown}."] if unknown else []
    return ignored + _encoding_notices(name, sheet)


def _encoding_notices(name: str, sheet: Sheet) -> list[str]:
    accented = next((cell for row in sheet.rows for cell in row.cells if not cell.isascii()), None)
    if sheet.is_unicode or not accented:
        return []
    return [f"{name} was read as Windows-1252, as in {accented[:40]!r}. {IF_MISREAD}"]


def _read_row(row: Row, columns: Columns, is_unicode: bool) -> dict[str, str]:
    """The cells that are filled and wanted, by their column's language or `keep`."""
    cells = {}
    for index, (cell, role) in enumerate(zip_longest(row.cells, columns.roles)):
        if not cell or role == IGNORED:
            continue
        if not role:
            raise ValueError("a cell has no column in the first line. Quote a term that holds the separator.")
        if len(cell) > LONGEST_TERM:
            raise ValueError(f"the {role} cell has {len(cell)} characters, and may have {LONGEST_TERM}")
        if index in row.dates:
            raise ValueError(f"the {role} cell is a date. Format its column as text, and type the term again.")
        if cell[0] == "#" and _FORMULA_ERROR.fullmatch(cell):
            raise ValueError(f"the {role} cell is a formula's error, {cell}")
        if role != KEEP and role not in WESTERN:
            _check_letters(cell, role, is_unicode)
        cells[role] = cell
    return cells


def _check_letters(cell: str, role: str, is_unicode: bool) -> None:
    """For a language whose letters Windows-1252 lacks."""
    if not (is_unicode or cell.isascii()):
        raise ValueError(f"the file is not Unicode, so its {role} letters are uncertain: {SAVE_AS_UNICODE}.")
    if cell.isascii() and _LOST_LETTERS.search(cell):
        raise ValueError(f"{cell!r} has lost its letters. From the original workbook, {SAVE_AS_UNICODE}.")


def _add_row(table: GlossaryTable, source: str, cells: dict[str, str]) -> None:
    term = cells.pop(source, "")
    keep = cells.pop(KEEP, "").lower()
    if keep not in YES and keep not in NO:
        raise ValueError(f"{KEEP} is {keep!r}, and not yes or no")
    if not (cells or keep in YES or any(map(str.isalnum, term))):
        return  # a ruled line, or a numbered row that was never filled in
    if not term:
        raise ValueError(f"no {source} term")
    entries: dict[str, str | None] = {EVERY_LANGUAGE: None} if keep in YES else {} if cells else {source: None}
    for language, written in {**entries, **cells}.items():
        if table.setdefault(language, {}).setdefault(term, written) != written:
            raise ValueError(f"{term!r} already has another translation into {language}")
