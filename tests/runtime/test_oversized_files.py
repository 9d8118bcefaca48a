"""Files that would expand are refused by `booth translate` first, in a process that has little memory to spare."""

import gzip
import json
import subprocess
import sys
import zipfile

import pytest

from tests.oversized import edited_workbook, flac_at, understated_workbook, wav_of

SPARE_MIB = 300
RUN_EACH = f"""
import json, resource, sys
import psutil
from typer.testing import CliRunner
import booth.interpreter, openpyxl
from booth.cli.main import app

resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + ({SPARE_MIB} << 20),) * 2)
results = [CliRunner().invoke(app, arguments) for arguments in json.loads(sys.argv[1])]
errors = [result.exception.__cause__ for result in results if result.exception]
assert not any(isinstance(error, MemoryError) for error in errors)
print(json.dumps([(result.exit_code, result.stderr or str(result.exception)) for result in results]))
"""
END = b"</sheetData>"
LONG_CELL = b'<c t="inlineStr"><is><t>' + b"a" * 30_000 + b"</t></is></c>"
ENTITY = b'<!DOCTYPE worksheet [<!ENTITY a "aaaa">]><worksheet'

# By name: how each is made, and why it is refused.
FILES = {
    "slow.flac": (lambda: flac_at(1), "sample rate of 1 Hz"),
    "fast.wav": (lambda: wav_of(2**31 - 1, 1), "sample rate of 2147483647 Hz"),
    "wide.wav": (lambda: wav_of(16_000, 65), "65 channels"),
    "word.txt": (lambda: b"a" * 50_000_000, "line 1: a line may have 2,000,000 characters"),
    "word.txt.gz": (lambda: gzip.compress(b"a" * (1 << 20)) * 1024, "line 1: a line may have"),
    "sentence.txt": (lambda: b"Fine.\n" + b"a" * 1_000_000, "line 2: a sentence has more than 10,000 characters"),
    "marks.csv": (lambda: ("en\na" + "\u0301" * 60_000 + "\u0316" * 60_000).encode(), "line 2: the en cell has 120001"),
    "cells.xlsx": (lambda: edited_workbook(END, b"<row>" + b"<c/>" * 3_000_000 + b"</row>" + END), "too many cells"),
    "text.xlsx": (lambda: edited_workbook(END, (b"<row>" + LONG_CELL + b"</row>") * 200 + END), "4 MiB of text"),
    "entity.xlsx": (lambda: edited_workbook(b"<worksheet", ENTITY), "is not an .xlsx workbook"),
    "bzip2.xlsx": (lambda: edited_workbook(END, END, zipfile.ZIP_BZIP2), "is not an .xlsx workbook"),
    "understated.xlsx": (understated_workbook, "is not an .xlsx workbook"),
}


def arguments_for(name):
    if name.endswith((".csv", ".xlsx")):
        return ["talk.wav", "--glossary", name]
    return ["--text", name] if ".txt" in name else [name]


@pytest.fixture(scope="module")
def outcomes(toy_options, tmp_path_factory):
    folder = tmp_path_factory.mktemp("oversized")
    for name, (make, _) in FILES.items():
        (folder / name).write_bytes(make())
    commands = [["translate", *arguments_for(name), "--from", "en", "--to", "fr", *toy_options] for name in FILES]
    command = [sys.executable, "-c", RUN_EACH, json.dumps(commands)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, timeout=120)
    assert done.returncode == 0, done.stderr
    return dict(zip(FILES, json.loads(done.stdout), strict=True))


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_refused_before_it_expands(outcomes, name):
    status, message = outcomes[name]
    assert status == 1
    assert FILES[name][1] in message
