"""Timeline storage in a SQLite file in the index directory."""

import sqlite3
import threading
import time
import weakref
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote as quote_path

import msgspec
from msgspec.msgpack import encode

from sidecard.engines.base import StoredQuote, StoredTimeline
from sidecard.errors import EngineAway

MAX_SEARCHED_IDS = 50
"""For more post ids, decoding every entry is faster than searching the encoded entries for each."""
QUERY_TIMEOUT_S = 0.05
WRITE_TIMEOUT_S = 30
_CREATE_TABLE = "CREATE TABLE IF NOT EXISTS timelines (key TEXT PRIMARY KEY, saved REAL, entry BLOB)"


class _PostView(msgspec.Struct):
    id: str
    text: str


class _ItemView(msgspec.Struct):
    post: _PostView


class _CardView(msgspec.Struct):
    items: list[_ItemView] = []


class _EntryView(msgspec.Struct):
    """The part of a `StoredTimeline` that is the same in every release."""

    card: _CardView


class _ReadConnection:
    """A connection to `path` that stays open, because opening one costs ten times as much as a lookup."""

    def __init__(self, path: Path) -> None:
        self._path, self._inode, self._lock = path, path.stat().st_ino, threading.Lock()
        # The mode never creates the file, but can roll back a journal. `Path.as_uri` would import all of `urllib`.
        uri = f"file://{quote_path(bytes(path.absolute()))}?mode=rw"
        self._connection = sqlite3.connect(uri, timeout=QUERY_TIMEOUT_S, check_same_thread=False, uri=True)
        weakref.finalize(self, self._connection.close)

    def is_current(self) -> bool:
        """Return whether the path still names the open file."""
        return self._path.stat().st_ino == self._inode

    def fetch_entry(self, key: str) -> bytes | None:
        with self._lock:
            rows = self._connection.execute("SELECT entry FROM timelines WHERE key = ?", (key,)).fetchall()
        return rows[0][0] if rows else None


class SqliteTimelineStorage:
    def __init__(self, directory: Path) -> None:
        self._path = directory / "timelines.sqlite"
        self._reader: _ReadConnection | None = None

    def load_timeline(self, key: str) -> StoredTimeline | None:
        try:
            reader = self._reader
            if reader is None or not reader.is_current():
                reader = self._reader = _ReadConnection(self._path)
            entry = reader.fetch_entry(key)
            return None if entry is None else msgspec.msgpack.decode(entry, type=StoredTimeline)
        except sqlite3.Error, OSError, msgspec.DecodeError:
            self._reader = None
            return None

    def save_timeline(self, timeline: StoredTimeline) -> None:
        with suppress(sqlite3.Error, OSError):
            self._execute_sql(QUERY_TIMEOUT_S, (_CREATE_TABLE,), _build_upsert(timeline))

    def write_timelines(self, timelines: Sequence[StoredTimeline]) -> None:
        try:
            while timelines and not self._execute_sql(
                WRITE_TIMEOUT_S, (_CREATE_TABLE,), *map(_build_upsert, timelines), ("SELECT 1",)
            ):
                pass  # The file was corrupt, and has been deleted.
        except sqlite3.Error as error:
            raise EngineAway(f"Cannot store the timelines in {self._path}: {error}.") from error

    def list_quotes(self, post_ids: Sequence[str] | None = None, key_prefix: str = "") -> list[StoredQuote]:
        selected_ids = None if post_ids is None else set(post_ids)
        encoded_ids = list(map(encode, selected_ids)) if selected_ids and len(selected_ids) <= MAX_SEARCHED_IDS else []
        has_id = " OR ".join(["instr(entry, ?)"] * len(encoded_ids)) or "1"
        sql = f"SELECT key, entry FROM timelines WHERE instr(key, ?) = 1 AND ({has_id})"
        return [
            StoredQuote(key, item.post.id, item.post.text)
            for key, entry in self._execute_or_drop((sql, key_prefix, *encoded_ids))
            for item in msgspec.msgpack.decode(entry, type=_EntryView).card.items
            if selected_ids is None or item.post.id in selected_ids
        ]

    def delete_timelines(self, keys: Collection[str]) -> None:
        self._execute_or_drop(*(("DELETE FROM timelines WHERE key = ?", key) for key in keys))

    def clear(self) -> None:
        self._execute_or_drop(("DROP TABLE timelines",))

    def _execute_or_drop(self, *statements: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        """Execute `statements` for a deletion. If the disk has no room for the journal, delete the whole file."""
        if not self._path.exists():
            return []
        try:
            return self._execute_sql(WRITE_TIMEOUT_S, (_CREATE_TABLE,), *statements)
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                raise EngineAway(f"Cannot update {self._path}, which may quote deleted posts: {error}.") from error
        for path in (self._path, self._path.with_suffix(".sqlite-journal")):
            path.unlink(missing_ok=True)
        return []

    def _execute_sql(self, timeout_s: float, *statements: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        """Execute `statements`, each (sql, *values), and return the last one's rows. Delete the file if corrupt."""
        try:
            with closing(sqlite3.connect(self._path, timeout=timeout_s)) as connection, connection:
                connection.execute("PRAGMA secure_delete = ON")
                return [connection.execute(sql, values).fetchall() for sql, *values in statements][-1]
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            self._path.unlink(missing_ok=True)
            return []


def _build_upsert(timeline: StoredTimeline) -> tuple[Any, ...]:
    return "REPLACE INTO timelines VALUES (?, ?, ?)", timeline.key, time.time(), encode(timeline)
