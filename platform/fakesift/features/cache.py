"""Features kept on disk, so that a stopped or repeated run does not pay twice."""

import logging
import sqlite3
import threading
from typing import Any

from fakesift.domain.errors import FakesiftError
from fakesift.domain.home import home, state_folder
from fakesift.features.packing import pack_table, unpack_table
from fakesift.features.table import FeatureTable
from fakesift.media.parts import Facts

MAX_BYTES = 4 * 1024**3
_FILE_NAME = "features.sqlite"
_MOST_BYTES_AN_ENTRY = 256 * 1024**2
_BYTES_IN_USE = (
    "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
)
_log = logging.getLogger(__name__)


class FeatureCache:
    """An entry holds one kind of part of one file. Shared by threads and processes; the oldest entries leave first.

    Everything in it can be computed again, so a full disk or a damaged file costs time and never a scan.
    """

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None
        self._broken = False

    def get(self, key: str) -> tuple[Facts, FeatureTable] | None:
        for text, arrays in self._run("SELECT text, arrays FROM features WHERE key = ?", key):
            return unpack_table(text, arrays)
        return None

    def put(self, key: str, facts: Facts, table: FeatureTable) -> None:
        text, arrays = pack_table(facts, table)
        if len(arrays) > _MOST_BYTES_AN_ENTRY:
            return
        self._run("INSERT OR IGNORE INTO features VALUES (?, ?, ?)", key, text, arrays)
        while any(size > self._max_bytes for (size,) in self._run(_BYTES_IN_USE)):
            if not self._run("DELETE FROM features WHERE rowid = (SELECT min(rowid) FROM features) RETURNING 1"):
                break

    def forget(self, content_hash: str) -> None:
        """Every key starts with its file's hash and a space."""
        self._run("PRAGMA secure_delete = ON")
        if self._run("DELETE FROM features WHERE key > ? AND key < ? RETURNING 1", content_hash, f"{content_hash}!"):
            self._run("PRAGMA wal_checkpoint(TRUNCATE)")

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            if self._broken:
                return []
            try:
                self._database = self._database or self._connect()
                return self._database.execute(statement, values).fetchall()
            except (sqlite3.Error, FakesiftError) as error:
                self._broken = True
                _log.warning("Going on without the cache in %s, which is safe to delete: %s", home() / "cache", error)
                return []

    def _connect(self) -> sqlite3.Connection:
        path = state_folder("cache") / _FILE_NAME
        database = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS features (key TEXT PRIMARY KEY, text TEXT NOT NULL, arrays BLOB NOT NULL)"
        )
        return database


def forget_cached(content_hash: str) -> None:
    if (home() / "cache" / _FILE_NAME).exists():
        FeatureCache().forget(content_hash)
