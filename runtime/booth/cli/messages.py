"""Errors and logs for a person at a terminal. They may quote a file's name, its text or a server's words."""

import logging
import sys

from rich.logging import RichHandler

from booth.console import stderr
from booth.text.controls import without_controls


def _printable(message: str) -> str:
    return "\n".join(map(without_controls, message.split("\n")))


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _printable(super().format(record))


def show_logs() -> None:
    handler = RichHandler(console=stderr, show_path=False) if stderr.is_terminal else logging.StreamHandler()
    handler.setFormatter(_PrintableFormatter())
    logging.basicConfig(handlers=[handler])
    for package in "booth", "booth_export", "booth_training", "booth_bench":
        logging.getLogger(package).setLevel(logging.INFO)


def show_error(message: object) -> None:
    print(f"booth: {_printable(str(message))}", file=sys.stderr)
