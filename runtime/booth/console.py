"""Progress and JSON logs, which go to standard error."""

import logging

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

stderr = Console(stderr=True)


def progress_bar(shown: bool = True) -> Progress:
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    return Progress(
        *columns, console=stderr, transient=True, redirect_stdout=False, disable=not (shown and stderr.is_terminal)
    )


def show_json_logs() -> None:
    """A JSON object on each line."""
    from pythonjsonlogger.json import JsonFormatter

    handler = logging.StreamHandler()
    handler.setFormatter(
        JsonFormatter(["levelname", "name", "message"], rename_fields={"levelname": "level"}, timestamp=True)
    )
    logging.basicConfig(handlers=[handler], force=True)
