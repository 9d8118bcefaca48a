"""`booth recover`, which repairs a data folder's room log."""

from pathlib import Path
from typing import Annotated

from typer import Option

from booth.server.settings import default_data_folder


def recover(
    data_dir: Annotated[Path | None, Option(envvar="BOOTH_DATA_DIR", help="As for `booth serve`.")] = None,
) -> None:
    """Save all that can be read of a damaged room log into a new one. The damaged file is kept."""
    from booth.rooms.log_file import LOG_NAME
    from booth.rooms.recovery import REBUILT_TITLE, recover_log

    path = (data_dir or default_data_folder()).expanduser() / LOG_NAME
    if not (recovery := recover_log(path)):
        print(f"{path} is whole, and was left as it is.")
        return
    print(f"Saved to a new {path}. Rooms: {recovery.rooms:,}. Pieces of text: {recovery.messages:,}.")
    if recovery.rebuilt_rooms:
        print(f"Rooms that lost their settings: {recovery.rebuilt_rooms}. They are closed, and titled {REBUILT_TITLE}.")
    print(f"The damaged file is in {recovery.kept_in}. Deleting a room doesn't remove its text from there.")
