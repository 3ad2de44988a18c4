"""Extractions kept on disk, so that a stopped or repeated run does not pay twice."""

import json
import logging
import sqlite3
import threading

import numpy as np

from fakesift.domain.errors import FakesiftError
from fakesift.domain.home import home, state_folder
from fakesift.features.extractor import Extraction

MAX_ENTRIES = 200_000
_log = logging.getLogger(__name__)


class ExtractionCache:
    """Shared by threads and processes. The oldest entries leave first.

    Everything in it can be computed again, so a full disk or a damaged file costs time and never a scan.
    """

    def __init__(self, max_entries: int = MAX_ENTRIES) -> None:
        self._max_entries = max_entries
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None
        self._broken = False

    def get(self, key: str) -> Extraction | None:
        for numbers, vector in self._run("SELECT numbers, vector FROM extractions WHERE key = ?", key):
            return Extraction(json.loads(numbers), None if vector is None else np.frombuffer(vector, np.float16))
        return None

    def put(self, key: str, extraction: Extraction) -> None:
        vector = None if extraction.vector is None else extraction.vector.tobytes()
        self._run("INSERT OR IGNORE INTO extractions VALUES (?, ?, ?)", key, json.dumps(extraction.numbers), vector)
        self._run("DELETE FROM extractions WHERE rowid <= (SELECT max(rowid) FROM extractions) - ?", self._max_entries)

    def _run(self, statement: str, *values: object) -> list[tuple[str, bytes | None]]:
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
        path = state_folder("cache") / "extractions.sqlite"
        database = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS extractions (key TEXT PRIMARY KEY, numbers TEXT NOT NULL, vector BLOB)"
        )
        return database
