"""A new room log from all that can be read of a damaged one."""

import json
import sqlite3
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from booth.errors import BadFile
from booth.protocol import Text
from booth.rooms.log_file import find_damage, locked, new_log
from booth.rooms.room import Room
from booth.rooms.salvage import salvage_rows

REBUILT_TITLE = "Recovered room"


class Recovery(NamedTuple):
    """What a recovery saved, and where it put the damaged file."""

    rooms: int
    rebuilt_rooms: int  # of those, the ones whose settings were lost
    messages: int
    kept_in: Path


def recover_log(path: Path) -> Recovery | None:
    """None where the log is whole, and is left as it is."""
    if not path.is_file():
        raise BadFile(f"There is no room log at {path}. Give the server's data folder as --data-dir.")
    with locked(path):
        if not find_damage(path):
            return None
        with new_log(path) as database:
            salvaged = _Salvaged(database)
            for row in salvage_rows(path):
                with suppress(ValueError):  # its text is damaged
                    salvaged.add(row)
            rooms = salvaged.save_rooms()
            database.commit()
            kept_in = _set_aside(path)
    return Recovery(rooms, rooms - len(salvaged.records), salvaged.messages, kept_in)


class _Salvaged:
    """Sorts rows into the new log's tables, each of which has a shape of its own."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.records: dict[str, Room] = {}
        self.messages = 0
        self._database = database
        self._from_log: dict[str, Room] = defaultdict(lambda: Room(title=REBUILT_TITLE, closed=True))

    def add(self, row: tuple[str | int, ...]) -> None:
        match row:
            case (str(room_id), str(record)):
                self.records[room_id] = Room.model_validate_json(record)
            case (str(room_id), int(), str(message)):
                self._learn(room_id, message)
                self._database.execute("INSERT INTO log VALUES (?, ?, ?)", row)
                self.messages += 1
            case (str(), str(), str(note)):
                json.loads(note)
                self._database.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", row)

    def save_rooms(self) -> int:
        """Gives their number. A room whose record is lost keeps its link, its languages and what was hidden."""
        rooms = {room_id: room.model_copy(update={"id": room_id}) for room_id, room in self._from_log.items()}
        for room_id, record in self.records.items():
            hidden = {*record.hidden, *self._from_log[room_id].hidden}  # the record may be an older one
            rooms[room_id] = record.model_copy(update={"hidden": sorted(hidden)})
        records = [(room_id, room.model_dump_json()) for room_id, room in rooms.items()]
        self._database.executemany("INSERT INTO rooms VALUES (?, ?)", records)
        self._database.execute("DELETE FROM notes WHERE room NOT IN (SELECT room FROM rooms)")
        return len(rooms)

    def _learn(self, room_id: str, message: str) -> None:
        match json.loads(message):
            case {"type": "hide", "segment": int(segment), "seq": int()}:
                self._from_log[room_id].hidden.append(segment)
            case fields:
                language = Text.model_validate(fields).language
                self._from_log[room_id].add_languages([language])


def _set_aside(path: Path) -> Path:
    folder = Path(mkdtemp(prefix=time.strftime("damaged-%Y-%m-%d-"), dir=path.parent))
    for file in path.parent.glob(f"{path.name}*"):  # its write-ahead log belongs with it
        file.rename(folder / file.name)
    return folder
