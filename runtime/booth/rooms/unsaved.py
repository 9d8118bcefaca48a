"""What waits in memory while the room log can't be written."""

from bisect import bisect_right
from collections import Counter
from typing import NamedTuple

MAX_UNSAVED_BYTES = 32 << 20


class Row(NamedTuple):
    """A message of a room's log, as JSON."""

    seq: int
    message: str


class Unsaved:
    """Rooms' changes, messages and notes that are not yet on the disk, up to a limit.

    Past it the oldest messages go, since a speaker resumes from the newest.
    """

    def __init__(self) -> None:
        self.rooms: set[str] = set()  # whose records have changed
        self.rows: dict[str, list[Row]] = {}  # by room, and never empty
        self.notes: dict[tuple[str, str], str] = {}  # by room and name
        self.dropped = Counter[str]()  # messages and notes, by room
        self._bytes = 0

    def __bool__(self) -> bool:
        return bool(self.rooms or self.rows or self.notes)

    def add_rows(self, room_id: str, rows: list[Row]) -> None:
        if rows:
            self.rows.setdefault(room_id, []).extend(rows)
            self._bytes += sum(len(row.message) for row in rows)
        while self._bytes > MAX_UNSAVED_BYTES:
            longest = max(self.rows, key=lambda each: len(self.rows[each]))
            self.remove_rows(longest, 1)
            self.dropped[longest] += 1

    def rows_after(self, room_id: str, after: int, count: int) -> list[Row]:
        rows = self.rows.get(room_id, [])
        first = bisect_right(rows, after, key=lambda row: row.seq)
        return rows[first : first + count]

    def remove_rows(self, room_id: str, count: int) -> None:
        """The oldest ones."""
        rows = self.rows[room_id]
        self._bytes -= sum(len(row.message) for row in rows[:count])
        del rows[:count]
        if not rows:
            del self.rows[room_id]

    def add_note(self, room_id: str, name: str, value: str) -> None:
        growth = len(value) - len(self.notes.get((room_id, name), ""))
        if self._bytes + growth > MAX_UNSAVED_BYTES:
            self.dropped[room_id] += 1
        else:
            self.notes[room_id, name] = value
            self._bytes += growth

    def remove_note(self, room_id: str, name: str) -> None:
        self._bytes -= len(self.notes.pop((room_id, name)))

    def forget(self, room_id: str) -> None:
        self.rooms.discard(room_id)
        self.dropped.pop(room_id, None)
        if room_id in self.rows:
            self.remove_rows(room_id, len(self.rows[room_id]))
        for key in [key for key in self.notes if key[0] == room_id]:
            self.remove_note(*key)

    def losses(self) -> str:
        """All that would be lost if the server stopped now, or already is. Empty where nothing is."""
        pieces = sum(map(len, self.rows.values())) + len(self.notes) + self.dropped.total()
        counts = {"pieces of text": pieces, "rooms with changes, such as a hidden sentence": len(self.rooms)}
        return "; ".join(f"{name}: {count:,}" for name, count in counts.items() if count)
