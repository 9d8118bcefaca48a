"""The one reader of users' text files."""

from pathlib import Path

from booth.errors import BadFile


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadFile(f"{path}: {error.strerror}") from error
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
