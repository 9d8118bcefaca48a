"""Glossaries as spreadsheet programs save them."""

import datetime
import time
import zipfile

import pytest
from openpyxl import Workbook

from booth.errors import BadFile
from booth.glossary import parse_glossary, read_glossary

ROWS = [["en", "fr", "keep"], ["heart", "cœur à 5 €", False], ["Zoë", None, True], [747, "747", None]]
TEXT = "en;fr;keep\r\nheart;cœur à 5 €;FAUX\r\nZoë;;VRAI\r\n747;747;\r\n"
TABLE = {"fr": {"heart": "cœur à 5 €", "747": "747"}, "*": {"Zoë": None}}


@pytest.fixture
def read(tmp_path):
    def read_saved(content, source="en"):
        (tmp_path / "terms.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_glossary(str(tmp_path / "terms.csv"), source)

    return read_saved


@pytest.fixture
def workbook(tmp_path):
    def saved(*sheets, edit=lambda book: None):
        book = Workbook()
        book.remove(book.active)
        for rows in sheets:
            sheet = book.create_sheet()
            for row in rows:
                sheet.append(row)
        edit(book)
        book.save(tmp_path / "terms.xlsx")
        return (tmp_path / "terms.xlsx").read_bytes()

    return saved


SAVED = {
    "CSV": TEXT.encode("cp1252"),
    "CSV UTF-8": TEXT.encode("utf-8-sig"),
    "Unicode Text": TEXT.replace(";", "\t").encode("utf-16"),
    "sep": f"sep=;\r\n{TEXT}".encode("cp1252"),
    "another sep": f"sep=^\r\n{TEXT}".replace(";", "^").encode("utf-8-sig"),
    "German": TEXT.replace("VRAI", "WAHR").replace("FAUX", "FALSCH"),
    "title": f"Our terms, 2027;;\r\n;;\r\n{TEXT}",
    "joined": TEXT * 2,
    "control characters": TEXT.replace("cœur", "\u202ec\x1b\x00œur"),
}


@pytest.mark.parametrize("kind", SAVED)
def test_each_of_excels_text_formats_is_read(read, kind):
    assert read(SAVED[kind]) == TABLE


@pytest.mark.parametrize("word", ["à", "café", "Größe", "año", "città", "ação", "l’œil"])
def test_a_single_accented_word_in_windows_1252_is_read_with_a_notice(read, caplog, word):
    assert read(f"en,fr\r\nword,{word}\r\n".encode("cp1252")) == {"fr": {"word": word}}
    assert f"read as Windows-1252, as in {word!r}" in caplog.text


def test_a_workbook_is_read_from_the_visible_sheet_that_has_the_table(read, workbook):
    def edit(book):
        book.worksheets[0].sheet_state = "hidden"
        book.active = 1
        book.worksheets[2].insert_cols(1)
        book.worksheets[2]["XFD100000"] = "far away"

    assert read(workbook(ROWS[:2], [["Read me"]], [["Our terms"], [], *ROWS], edit=edit)) == TABLE


def test_a_line_break_in_a_workbooks_cell_is_a_space(read, workbook):
    assert read(workbook([["en", "fr"], ["heat_x000D_\npump", "PAC"]])) == {"fr": {"heat pump": "PAC"}}


@pytest.mark.parametrize("kind", ["CSV", "Unicode Text", "sep", "xlsx"])
def test_the_text_that_a_page_shows_gives_the_same_table(workbook, kind):
    text = parse_glossary(SAVED.get(kind) or workbook(ROWS), "en").sheet.as_csv()
    assert parse_glossary(text.encode(), "en").table == TABLE


def test_a_header_without_terms_gets_a_notice(read, caplog):
    assert read("en,fr\r\n") == {}
    assert "has no terms" in caplog.text


def test_extra_columns_are_ignored_with_a_notice(read, caplog):
    assert read("Domain,en,Added by,fr,French definition\nhvac,pump,Ann,pompe,un appareil") == {"fr": {"pump": "pompe"}}
    assert "ignoring the columns that name no language: 'Domain', 'Added by'." in caplog.text


@pytest.mark.parametrize("heading", ["ID", "Id", "id", "No", "NO", "no", "No.", "Nr", "#"])
@pytest.mark.parametrize("source", ["en", "auto"])
def test_a_column_of_numbers_is_no_language(read, heading, source):
    assert read(f"{heading},en,fr\n1,pump,pompe\nT-2,heat,chaleur\n3,,", source) == {
        "fr": {"pump": "pompe", "heat": "chaleur"}
    }


def test_indonesian_and_norwegian_can_still_be_named(read):
    table = {"id": {"water": "air"}, "no": {"water": "vann"}}
    assert read("en,id,no\nwater,air,vann") == read("EN,Indonesian,Norwegian\nwater,air,vann") == table
    assert read("NO,EN\nvann,water", "no") == {"en": {"vann": "water"}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("ID,en,fr\npump,pump,pompe", "'ID', which may be Indonesian"),
        ("en,fr,French\na,b,c", "several columns for fr"),
        ("en,fr,kep\na,b,yes", "'kep'. Name it 'keep'"),
        ("pump,pompe\nEnglish,anglais", "first line"),
        ("en;pl\r\nheat;ciepło\r\n".encode("cp1250"), "line 2: the file is not Unicode, so its pl letters"),
        ("en;ru\r\npump;насос\r\n".encode("cp1251"), "line 2: the file is not Unicode"),
        ("en,zh\r\npump,泵\r\n".encode("cp1252", "replace"), "line 2: '.' has lost its letters"),
        ("sep=;\nen;fr\npump;#N/A", "line 3: the fr cell is a formula's error"),
        (b"\xef\xbb\xbfen\ncaf\xe9\n", "is damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old .xls workbook, or has a password"),
        (b"%PDF-1.4\n\x00\x01", "is not text"),
        (b"", "is empty"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(BadFile, match=cause):
        read(content)


def test_a_doubtful_workbook_is_refused_with_its_cause(read, workbook):
    causes = {
        "on the sheets 'Sheet', 'Sheet1'": workbook(ROWS, ROWS),
        "line 2: the en cell is a date": workbook([["en"], [datetime.date(2027, 3, 1)]]),
        "is damaged": workbook(ROWS)[:2000],
        "first line that names en": workbook([["Term", "Meaning"]]),
    }
    for cause, content in causes.items():
        with pytest.raises(BadFile, match=cause):
            read(content)


def test_a_file_past_a_limit_is_refused_quickly(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(17 << 20))
    limits = {
        "unpack to 16 MiB": (tmp_path / "packed.xlsx").read_bytes(),
        "4 MiB": "en\n" + "a" * (5 << 20),
        "20000 rows": "en\n" + "a\n" * 1_000_000,
        "5001 terms, and may have 5000": "en\n" + "".join(f"term {number}\n" for number in range(5001)),
        "100 cells": "en\n" + "a," * 1000,
    }
    for limit, content in limits.items():
        began = time.process_time()
        with pytest.raises(BadFile, match=limit):
            read(content)
        assert time.process_time() - began < 2
