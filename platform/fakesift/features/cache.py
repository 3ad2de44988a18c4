"""Features kept on disk, so that a stopped or repeated run does not pay twice."""

import json
import logging
import sqlite3
import threading
from dataclasses import asdict, astuple
from typing import Any

import numpy as np
from safetensors import numpy as tensors

from fakesift.domain.classes import Modality
from fakesift.domain.errors import FakesiftError
from fakesift.domain.home import home, state_folder
from fakesift.features.sighting import Sighting
from fakesift.features.table import FeatureTable
from fakesift.media.parts import Facts, Kind, Place

MAX_BYTES = 4 * 1024**3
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
            return _unpacked(json.loads(text), tensors.load(arrays))
        return None

    def put(self, key: str, facts: Facts, table: FeatureTable) -> None:
        text = {
            "facts": asdict(facts),
            "places": [astuple(place) for place in table.places],
            "vectors": list(table.vectors),
            "numbers": {name: column.tolist() for name, column in table.numbers.items()},
            "steps": {name: [len(one) for one in rows] for name, rows in table.sequences.items()},
        } | ({"sightings": [asdict(one) for one in table.sightings]} if table.sightings else {})
        sequences = {f"sequence {name}": np.concatenate(rows) for name, rows in table.sequences.items()}
        arrays = tensors.save({name: np.ascontiguousarray(one) for name, one in (table.vectors | sequences).items()})
        if len(arrays) > _MOST_BYTES_AN_ENTRY:
            return
        self._run("INSERT OR IGNORE INTO features VALUES (?, ?, ?)", key, json.dumps(text), arrays)
        while any(size > self._max_bytes for (size,) in self._run(_BYTES_IN_USE)):
            if not self._run("DELETE FROM features WHERE rowid = (SELECT min(rowid) FROM features) RETURNING 1"):
                break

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
        path = state_folder("cache") / "features.sqlite"
        database = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS features (key TEXT PRIMARY KEY, text TEXT NOT NULL, arrays BLOB NOT NULL)"
        )
        return database


def _unpacked(text: dict[str, Any], arrays: dict[str, Any]) -> tuple[Facts, FeatureTable]:
    facts = Facts(**text["facts"])
    facts.modality = Modality(facts.modality)
    facts.absent, facts.lost = ({Kind(kind): why for kind, why in one.items()} for one in (facts.absent, facts.lost))
    return facts, FeatureTable(
        [
            Place(track, start_s, end_s, frame, box and tuple(box))
            for track, start_s, end_s, frame, box in text["places"]
        ],
        {name: arrays[name] for name in text["vectors"]},
        {name: np.array(column) for name, column in text["numbers"].items()},
        {name: np.split(arrays[f"sequence {name}"], np.cumsum(steps)[:-1]) for name, steps in text["steps"].items()},
        [Sighting.from_dict(one) for one in text.get("sightings", ())],
    )
