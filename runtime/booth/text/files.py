"""Reads users' text files, and writes theirs whole."""

import gzip
import io
import os
import re
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from booth.errors import BadFile

_UNDECODED = re.compile("[\udc80-\udcff]")


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """Unpacks a .gz file."""
    try:
        with gzip.open(path, "rb") if path.suffix == ".gz" else path.open("rb") as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        raise BadFile(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _lines(path: Path, longest: int | None = None) -> Iterator[str]:
    """With their line ends. No more of a line is read than it takes to refuse it."""
    with _opened(path) as file, io.TextIOWrapper(file, "utf-8-sig", errors="surrogateescape") as text:
        for number, line in enumerate(iter(lambda: text.readline(longest + 1 if longest else -1), ""), 1):
            if not line.isascii() and _UNDECODED.search(line):
                raise BadFile(f"{path}, line {number}: this is not UTF-8 text. Save the file as UTF-8.")
            if "\0" in line:
                raise BadFile(f"{path} holds NUL bytes, so it is not UTF-8 text. Save the file as UTF-8.")
            if longest and len(line.removesuffix("\n")) > longest:
                raise BadFile(f"{path}, line {number}: a line may have {longest:,} characters. Break it into several.")
            yield line


def read_bytes(path: Path, most: int) -> bytes:
    with _opened(path) as file:
        return file.read(most)


def read_text(path: Path) -> str:
    return "".join(_lines(path))


def read_lines(path: Path, longest: int | None = None) -> list[str]:
    """Not `splitlines`, which also breaks at form feeds and would put the output's lines out of step."""
    return [line.removesuffix("\n") for line in _lines(path, longest)]


def write_text(path: Path, text: str) -> None:
    """Atomic: after a failure, such as a full disk, the earlier file is as it was."""
    partial = path.with_name(f".booth-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("x", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # there may be no earlier file, and some disks have no permissions
            shutil.copymode(path, partial)
        partial.replace(path)
    except OSError as error:
        raise BadFile(f"{path} could not be written: {error.strerror}") from error
    finally:
        with suppress(OSError):
            partial.unlink()
