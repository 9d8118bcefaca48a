"""The one reader of users' text files."""

import gzip
from pathlib import Path

from booth.errors import BadFile


def read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text: str = file.read()
    except (OSError, EOFError) as error:
        raise BadFile(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadFile(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    if "\0" in text:
        raise BadFile(f"{path} holds NUL bytes, so it is not UTF-8 text. Save the file as UTF-8.")
    return text


def read_lines(path: Path) -> list[str]:
    """Not `splitlines`, which also breaks at form feeds and would put the output's lines out of step."""
    text = read_text(path)
    return text.removesuffix("\n").split("\n") if text else []
