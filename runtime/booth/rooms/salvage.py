"""The rows of a damaged SQLite file, read page by page: SQLite itself stops at the first page that is missing.

The format is described at https://www.sqlite.org/fileformat2.html.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

DEFAULT_PAGE_BYTES = 4096
MAGIC = b"SQLite format 3\0"
TABLE_LEAF = 0x0D
WAL_HEADER_BYTES = 32
FRAME_HEADER_BYTES = 24
INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}  # by serial type
CONSTANTS = {8: 0, 9: 1}

Values = tuple[str | int, ...]


def salvage_rows(path: Path) -> Iterator[Values]:
    """Every whole row of text and integers, of any table and in no order."""
    with path.open("rb") as file:
        pages = _Pages(file, Path(f"{path}-wal"))
        for number in range(2, pages.count + 1):  # the first has only the schema
            page = pages.read(number)
            if page[0] == TABLE_LEAF:
                for index in range(int.from_bytes(page[3:5])):
                    with suppress(ValueError, IndexError):  # what a damaged cell raises
                        yield _values(_payload(pages, page, int.from_bytes(page[8 + 2 * index : 10 + 2 * index])))


class _Pages:
    """A database's pages, with the newer ones that its write-ahead log has committed."""

    def __init__(self, file: BinaryIO, write_ahead_log: Path) -> None:
        header = file.read(18)
        self.size = (header.startswith(MAGIC) and int.from_bytes(header[16:18])) or DEFAULT_PAGE_BYTES
        self.count = -(-file.seek(0, 2) // self.size)
        self._file = file
        self._newer: dict[int, bytes] = {}
        if write_ahead_log.exists():
            self._add_frames(write_ahead_log.read_bytes())

    def read(self, number: int) -> bytes:
        """Zeros stand for what is missing."""
        if number in self._newer:
            return self._newer[number]
        if not 1 <= number <= self.count:
            raise IndexError(number)
        self._file.seek((number - 1) * self.size)
        return self._file.read(self.size).ljust(self.size, b"\0")

    def _add_frames(self, frames: bytes) -> None:
        frame_bytes = FRAME_HEADER_BYTES + self.size
        uncommitted = {}
        for start in range(WAL_HEADER_BYTES, len(frames) - frame_bytes + 1, frame_bytes):
            number, count, salt = struct.unpack_from(">II8s", frames, start)
            if salt != frames[16:24]:  # it is left over from before the last checkpoint
                break
            uncommitted[number] = frames[start + FRAME_HEADER_BYTES : start + frame_bytes]
            if count:
                self._newer |= uncommitted
                self.count = count
                uncommitted = {}


def _payload(pages: _Pages, page: bytes, offset: int) -> bytes:
    """A cell's record. A long one goes on through a chain of overflow pages."""
    length, offset = _varint(page, offset)
    _, offset = _varint(page, offset)  # the rowid
    most = pages.size - 35
    if length <= most:
        return page[offset : offset + length]
    if length > pages.count * pages.size:
        raise ValueError("a record is longer than its file")
    least = (pages.size - 12) * 32 // 255 - 23
    local = least + (length - least) % (pages.size - 4)
    end = offset + (local if local <= most else least)
    payload = bytearray(page[offset:end])
    following = page[end : end + 4]
    while len(payload) < length:
        overflow = pages.read(int.from_bytes(following))
        following = overflow[:4]
        payload += overflow[4:]
    return bytes(payload[:length])


def _values(record: bytes) -> Values:
    header_end, offset = _varint(record, 0)
    start = header_end
    values: list[str | int] = []
    while offset < header_end:
        kind, offset = _varint(record, offset)
        if kind in CONSTANTS:
            values.append(CONSTANTS[kind])
        elif kind in INTEGER_BYTES:
            end = start + INTEGER_BYTES[kind]
            values.append(int.from_bytes(record[start:end], signed=True))
            start = end
        elif kind >= 13 and kind % 2:
            end = start + (kind - 13) // 2
            values.append(record[start:end].decode())
            start = end
        else:
            raise ValueError("a value is neither text nor an integer")
    return tuple(values)


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    """Its value, and the offset after it. No length or rowid here is large enough to take the special ninth byte."""
    value = 0
    while data[offset] & 0x80:
        value = (value | data[offset] & 0x7F) << 7
        offset += 1
    return value | data[offset], offset + 1
