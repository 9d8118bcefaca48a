"""The room log's file: its layout, its lock, and the check that it is whole."""

import logging
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from shlex import quote

from filelock import FileLock, Timeout

from booth.errors import BadFile
from booth.rooms.store import FORMAT_VERSION

LOG_NAME = "rooms.sqlite"
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS rooms (room TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS log (room TEXT NOT NULL, seq INTEGER NOT NULL, message TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS log_order ON log (room, seq);
CREATE TABLE IF NOT EXISTS notes (room TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (room, name));
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
TEXT_COLUMNS = {"rooms": "record", "log": "message", "notes": "value"}
DAMAGE_CODES = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB

log = logging.getLogger(__name__)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The operating system frees the lock when its process ends, however that happens."""
    lock = FileLock(path.with_suffix(".lock"), blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise BadFile(
            f"Another Booth is using the rooms in {path.parent}. Stop it, or give this one its own --data-dir. "
            "Servers share rooms through --redis."
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def new_log(path: Path) -> Iterator[sqlite3.Connection]:
    """It takes its name only once it is complete, so an empty file is always a damaged one."""
    partial = path.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    partial.touch(0o600)
    try:
        with closing(sqlite3.connect(partial)) as database:
            database.executescript(f"PRAGMA auto_vacuum = INCREMENTAL; {SCHEMA}")
            yield database
            database.commit()
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def open_log(path: Path) -> sqlite3.Connection:
    """Creates a log that is missing, and refuses one that is damaged or of a newer format."""
    if not path.exists():
        with new_log(path):
            log.debug("Creating %s", path)
    elif damage := find_damage(path):
        raise BadFile(
            f"The room log {path} is damaged: {damage}. To save all that is still readable, run "
            f"`booth recover --data-dir {quote(str(path.parent))}`. It keeps the damaged file."
        )
    database = sqlite3.connect(path)
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")
    if not _value(database, "PRAGMA user_version"):
        database.executescript(SCHEMA)
    if not _value(database, "PRAGMA auto_vacuum") and shutil.disk_usage(path).free > 3 * path.stat().st_size:
        # Without it a file never shrinks. Turning it on takes two copies of the file, so it may have to wait.
        with suppress(sqlite3.OperationalError):
            database.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")
    return database


def find_damage(path: Path) -> str | None:
    """What is wrong with the file, if anything. It is read whole, and not written."""
    if not path.stat().st_size:  # SQLite would take it for a new one, and delete its write-ahead log
        return "it is empty"
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            version = _value(database, "PRAGMA user_version")
            if version > FORMAT_VERSION:
                raise BadFile(f"{path} has format {version}, and this Booth reads {FORMAT_VERSION}. Upgrade Booth.")
            (finding,) = database.execute("PRAGMA quick_check(1)").fetchone()
            if finding != "ok":
                return f"SQLite's check says {finding.splitlines()[-1]!r}"
            # A long value ends on a page that is all text, where that check can't notice zeros.
            for table, column in TEXT_COLUMNS.items() if version else ():
                if _value(database, f"SELECT count(*) FROM {table} WHERE instr(CAST({column} AS BLOB), x'00')"):
                    return "some of its text has become zeros"
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF not in DAMAGE_CODES:  # the other bits give details
            raise
        return f"SQLite says {str(error)!r}"
    return None


def _value(database: sqlite3.Connection, query: str) -> int:
    return int(database.execute(query).fetchone()[0])
