"""A table as a spreadsheet program saves it: CSV, tab-separated "Unicode Text", or an .xlsx workbook."""

import csv
import datetime
import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from booth.errors import BadFile
from booth.text.controls import without_controls

MAX_BYTES = 4 << 20
MAX_UNPACKED_BYTES = 16 << 20
MAX_ELEMENTS = 500_000  # of a workbook's XML, where a cell of text takes about four
MAX_ROWS = 20_000
MAX_COLUMNS = 100
TITLE_ROWS = 10  # that may come before the header
HEADER_CHARACTERS = 1 << 16  # within which it comes
EXCEL_ROWS = 1 << 20
EXCEL_CELL_CHARACTERS = 32_767
SEPARATORS = ",;\t|"
SAVE_AS_UNICODE = 'save it as "CSV UTF-8" or as .xlsx'

# Among all code pages, a detector guesses wrongly on a few short terms. These are Excel's in Western languages.
WINDOWS_1252 = "Windows-1252"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", WINDOWS_1252]

DATE_TYPES = (datetime.date, datetime.time, datetime.timedelta)
ZIP_MARK = b"PK\x03\x04"
OLE_MARK = b"\xd0\xcf\x11\xe0"
_DECLARED_SEPARATOR = re.compile(r'"?sep=([^"\n])', re.IGNORECASE)

IsHeader = Callable[[list[str]], bool]


class Row(NamedTuple):
    """A row that is not empty."""

    number: int  # of its line in the file
    cells: list[str]
    dates: Sequence[int] = ()  # the cells that a workbook holds as dates, whose text as it was typed is lost


class Sheet(NamedTuple):
    """A table's rows from its header on, or all of them where it has none."""

    rows: list[Row]
    is_unicode: bool = True

    def as_csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(without_controls, row.cells) for row in self.rows)
        return text.getvalue()


def read_sheet(data: bytes, name: str, is_header: IsHeader) -> Sheet:
    """The kind of file is known by its content, since an upload has no name. `is_header` finds the table in it."""
    if not data:
        raise BadFile(f"{name} is empty")
    if len(data) > MAX_BYTES:
        raise BadFile(f"{name} may have {MAX_BYTES >> 20} MiB at most")
    if data.startswith(OLE_MARK):
        raise BadFile(f"{name} is an old .xls workbook, or has a password: {SAVE_AS_UNICODE}, without a password.")
    if data.startswith(ZIP_MARK):
        return _read_workbook(data, name, is_header)
    return _read_delimited(data, name, is_header)


def _from_header(rows: Iterator[Row], is_header: IsHeader) -> Iterator[Row] | None:
    """Skips a title. That is narrower than the header, which tells it from an entry of a table without one."""
    widest = 0
    for row in islice(rows, TITLE_ROWS + 1):
        width = sum(map(bool, row.cells))
        if width > widest and is_header(row.cells):
            return chain([row], rows)
        widest = max(widest, width)
    return None


def _limited(rows: Iterable[Row], name: str) -> list[Row]:
    taken = []
    characters = 0
    for row in rows:
        taken.append(row)
        characters += sum(map(len, row.cells))
        if len(taken) > MAX_ROWS:
            raise BadFile(f"{name} may have {MAX_ROWS} rows at most")
        if characters > MAX_BYTES:  # any number of a workbook's cells can share one long text
            raise BadFile(f"{name} may have {MAX_BYTES >> 20} MiB of text at most")
    return taken


def _read_delimited(data: bytes, name: str, is_header: IsHeader) -> Sheet:
    from chardet import detect  # here, as openpyxl is, since most commands read no table

    encoding = detect(data, max_bytes=MAX_BYTES, include_encodings=ENCODINGS, no_match_encoding=None)["encoding"]
    if not encoding:
        raise BadFile(f"{name} is not text in UTF-8, UTF-16 or Windows-1252, or is damaged: {SAVE_AS_UNICODE}.")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except UnicodeError as error:
        raise BadFile(f"{name} is damaged, or is only partly {encoding}: {SAVE_AS_UNICODE}.") from error
    separators = SEPARATORS
    if declared := _DECLARED_SEPARATOR.match(text):
        separators = declared[1]
        text = "\n" + text.partition("\n")[2]  # the other lines keep their numbers

    def header_width(separator: str) -> int:
        rows = _from_header(_split(text[:HEADER_CHARACTERS], separator, name, strict=False), is_header)
        return len(next(rows).cells) if rows else 0

    separator = max(separators, key=header_width)
    rows = _from_header(_split(text, separator, name), is_header) or _split(text, separator, name)
    return Sheet(_limited(rows, name), is_unicode=encoding != WINDOWS_1252)


def _split(text: str, separator: str, name: str, strict: bool = True) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            if not "".join(cells).strip():
                continue
            if strict and len(cells) > MAX_COLUMNS and "".join(cells[MAX_COLUMNS:]).strip():
                raise BadFile(f"{name}, line {reader.line_num}: a row may have {MAX_COLUMNS} cells at most")
            yield Row(reader.line_num, cells[:MAX_COLUMNS])
    except csv.Error as error:
        raise BadFile(f"{name}, line {reader.line_num}: {error}. Check its quotation marks.") from error


def _read_workbook(data: bytes, name: str, is_header: IsHeader) -> Sheet:
    """The one visible sheet that has a header."""
    from openpyxl import load_workbook

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and validation, which are not read
    try:
        with closing(load_workbook(_unpacked(data, name), read_only=True, data_only=True)) as workbook:
            visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            found = {sheet.title: rows for sheet in visible if (rows := _from_header(_cells(sheet), is_header))}
            if len(found) > 1:
                raise BadFile(f"{name} has a table on the sheets {', '.join(map(repr, found))}. Hide all but one.")
            rows = found.popitem()[1] if found else _cells(visible[0])
            return Sheet(_limited(rows, name))
    except BadFile:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip, XML and number parsers raise
        raise BadFile(f"{name} is not an .xlsx workbook, or is damaged: {SAVE_AS_UNICODE}.") from error


def _unpacked(data: bytes, name: str) -> io.BytesIO:
    """The same workbook without compression, once it has proved small. openpyxl would unpack any size of entry."""
    unpacked = io.BytesIO()
    elements = 0
    with ZipFile(io.BytesIO(data)) as archive, ZipFile(unpacked, "w") as copy:
        entries = {entry.filename: entry for entry in archive.infolist()}.values()
        if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
            raise BadFile(f"{name} may unpack to {MAX_UNPACKED_BYTES >> 20} MiB at most. Save its terms alone.")
        for entry in entries:
            if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # only these stop at the size that is asked for
                raise ValueError("a compression that .xlsx forbids")
            with archive.open(entry) as file:
                content = file.read(entry.file_size)
            markup = content.replace(b"\0", b"")  # it may be UTF-16
            if b"<!ENTITY" in markup:
                raise ValueError("an XML entity, which .xlsx forbids")
            elements += markup.count(b"<") - markup.count(b"</")
            if elements > MAX_ELEMENTS:
                raise BadFile(f"{name} has too many cells or styles. Save its terms alone, or as CSV.")
            copy.writestr(entry.filename, content)
    return unpacked


def _cells(sheet: Any) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape  # Excel saves a pasted carriage return as _x000D_

    # With bounds of our own, since the size that a sheet declares is often wrong.
    for number, values in enumerate(sheet.iter_rows(max_row=EXCEL_ROWS, max_col=MAX_COLUMNS, values_only=True), 1):
        if values.count(None) == len(values):
            continue
        if any(isinstance(value, str) and len(value) > EXCEL_CELL_CHARACTERS for value in values):
            raise ValueError("a cell that is longer than Excel's")
        cells = ["" if value is None else unescape(str(value)).strip() for value in values]
        while cells and not cells[-1]:
            cells.pop()
        dates = [index for index in range(len(cells)) if isinstance(values[index], DATE_TYPES)]
        if cells:
            yield Row(number, cells, dates)
