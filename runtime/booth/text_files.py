"""The one reader of users' text files."""

import gzip
import io
from pathlib import Path

from booth.errors import BadFile


def read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            return decode_text(file.read(), str(path))
    except (OSError, EOFError) as error:
        raise BadFile(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def decode_text(data: bytes, name: str) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadFile(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    if "\0" in text:
        raise BadFile(f"{name} holds NUL bytes, so it is not UTF-8 text. Save the file as UTF-8.")
    return text


def read_lines(path: Path) -> list[str]:
    """Not `splitlines`, which also breaks at form feeds and would put the output's lines out of step."""
    text = read_text(path)
    return text.removesuffix("\n").split("\n") if text else []
