"""Disk space that is set aside, since SQLite needs some even to delete."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

RESERVE_BYTES = 8 << 20  # for a whole write-ahead log to join the database, and then for one step of a deletion
MOST_SHARE = 0.75  # of the space that there is, so that some is left for text


class Reserve:
    """A file that holds nothing but its space."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def fill(self) -> None:
        """As far as the disk allows."""
        with suppress(OSError), self._path.open("ab") as file:
            held = file.tell()
            wanted = min(RESERVE_BYTES, int(MOST_SHARE * (held + shutil.disk_usage(self._path).free)))
            file.write(os.urandom(max(0, wanted - held)))  # a file system may compress zeros away

    def release(self) -> None:
        self._path.unlink(missing_ok=True)
