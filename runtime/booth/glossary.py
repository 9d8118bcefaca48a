"""Terms that recognition should favour, with what they are in each target."""

import csv
import io
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from booth.errors import BadFile, BadMessage, explain
from booth.languages import AUTO, is_language, language_code
from booth.protocol import EVERY_LANGUAGE, MAX_TERMS, GlossaryTable
from booth.text_files import read_text

KEEP, NOTES = "keep", "notes"
YES, NO = {"yes", "y", "x", "true", "1"}, {"", "no", "n", "false", "0"}

_TABLE: TypeAdapter[GlossaryTable] = TypeAdapter(GlossaryTable)


def _tidy(text: str) -> str:
    """Accents are composed, as recognizers write them."""
    return " ".join(unicodedata.normalize("NFC", text).split())


class Glossary:
    def __init__(self, table: Mapping[str, Mapping[str, str | None]] | None = None) -> None:
        """By target language, or `*` for all: each term's translation, or None to keep it as it is."""
        self._pairs: dict[str, dict[str, str]] = {}
        for language, pairs in (table or {}).items():
            code = language if language == EVERY_LANGUAGE else language_code(language)
            if code != EVERY_LANGUAGE and not is_language(code):
                raise BadMessage(f"The glossary has terms for {language!r}, which is no language")
            tidied = {_tidy(term): _tidy(written or term) for term, written in pairs.items()}
            self._pairs.setdefault(code, {}).update({term: written for term, written in tidied.items() if term})
        self.terms = list(dict.fromkeys(term for pairs in self._pairs.values() for term in pairs))
        if len(self.terms) > MAX_TERMS:
            raise BadMessage(f"The glossary has {len(self.terms)} terms, and may have {MAX_TERMS}")

    def pairs(self, target: str) -> dict[str, str]:
        return self._pairs.get(EVERY_LANGUAGE, {}) | self._pairs.get(target, {})


def read_glossary(path: Path, source: str) -> GlossaryTable:
    return parse_glossary(read_text(path), source, str(path))


def parse_glossary(text: str, source: str, name: str = "The glossary") -> GlossaryTable:
    """CSV or TSV, whose header names the columns' languages and perhaps `keep`. With `auto`, terms come first."""
    heading = text.lstrip().partition("\n")[0]
    reader = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=heading.count), skipinitialspace=True, strict=True)
    try:
        rows = [(reader.line_num, cells) for row in reader if any(cells := [_tidy(cell) for cell in row])]
    except csv.Error as error:
        raise BadFile(f"{name}, line {reader.line_num}: {error}. Check its quotation marks.") from error
    header = [_column(cell) for cell in (rows[0][1] if rows else [])]
    named = [column for column in header if column not in ("", NOTES)]
    source = next(iter(named), AUTO) if language_code(source) == AUTO else language_code(source)
    unknown = [column for column in named if column != KEEP and not is_language(column)]
    if source not in named or len(set(named)) < len(named) or unknown:
        cause = f", and {unknown[0]!r} is none of those" if unknown else ""
        raise BadFile(
            f"{name} needs a first line that names {source}, other languages, {KEEP} or {NOTES}, each once{cause}"
        )
    table: GlossaryTable = {}
    for number, cells in rows[1:]:
        try:
            _add_row(table, source, header, cells)
        except ValueError as error:
            raise BadFile(f"{name}, line {number}: {error}") from error
    try:
        return _TABLE.validate_python(table)
    except ValidationError as error:
        raise BadFile(f"{name}: {explain(error)}") from error


def _column(heading: str) -> str:
    if heading.lower().removesuffix("s") in ("note", "comment", "description"):
        return NOTES
    return heading.lower() if heading.lower() in (KEEP, "") else language_code(heading)


def _add_row(table: GlossaryTable, source: str, header: list[str], cells: list[str]) -> None:
    if any(cell and (index >= len(header) or not header[index]) for index, cell in enumerate(cells)):
        raise ValueError("a cell has no column in the first line. Quote a term that holds the separator.")
    row: dict[str, str] = {column: cell for column, cell in zip(header, cells, strict=False) if cell}
    row.pop(NOTES, None)
    term, keep = row.pop(source, ""), row.pop(KEEP, "").lower()
    if not term:
        raise ValueError(f"no {source} term")
    if keep not in YES | NO:
        raise ValueError(f"{KEEP} is {keep!r}, and not yes or no")
    entries: dict[str, str | None] = {EVERY_LANGUAGE: None} if keep in YES else {} if row else {source: None}
    for language, written in {**entries, **row}.items():
        if table.setdefault(language, {}).setdefault(term, written) != written:
            raise ValueError(f"{term!r} already has another translation into {language}")
