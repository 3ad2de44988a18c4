"""A copy of the whole store in one folder, which is the same whatever database and media store it came from."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from sqlalchemy import func, insert, select, text
from sqlalchemy.orm import Session

from fakesift.domain.errors import ConflictError, FakesiftError, NotFoundError
from fakesift.domain.files import replacing, writable_folder
from fakesift.store.database import Database
from fakesift.store.files import FileStore, bundle_of, folder_of, original_of
from fakesift.store.schema import Content, Item, Key, Model, Row, now

Thing = TypeVar("Thing")
Result = TypeVar("Result")
FORMAT = 1
_INDEX, _ROWS, _MEDIA, _CHECKSUMS = "backup.json", "store.sqlite", "media", "SHA256SUMS"
_MADE_ON_DEMAND = ("evidence-", "preview")
_AT_ONCE = 500
_THREADS = 8


@dataclass(frozen=True)
class Summary:
    """`missing` are files that the database names and the media store had lost."""

    items: int
    files: int
    missing: list[str]


def back_up(database: Database, files: FileStore, folder: Path) -> Summary:
    """The store as it stood at one moment. A service may go on using it meanwhile."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConflictError(f"{folder} exists and is not an empty folder, so it was left alone. Name a new one.")
    with database.reading() as session:
        if not _is_used(session):
            raise ConflictError("The store is empty. Are FAKESIFT_HOME and FAKESIFT_DATABASE_URL the service's?")
    media = FileStore(str(writable_folder(folder) / _MEDIA))
    missing: list[str] | None = None
    before = None
    # A file that is gone was erased after the snapshot, so the next one will not name it. If it does, it is lost.
    while missing is None or missing not in ([], before):
        (folder / _ROWS).unlink(missing_ok=True)
        with _sqlite(folder / _ROWS) as copy:
            _copy_rows(database, copy)
            with copy.reading() as session:
                before, missing = missing, _copy_media(session, files, media)
                if before:
                    _drop_erased(session, media)
                items = session.execute(select(func.count(Item.number))).scalar_one()
    count = _write_checksums(folder)
    with replacing(folder / _INDEX) as index:  # Last, so that only a whole backup has one
        index.write_text(json.dumps({"format": FORMAT, "made_at": now().isoformat(), "missing": missing}))
    os.sync()
    return Summary(items, count, missing)


def restore(folder: Path, database: Database, files: FileStore) -> Summary:
    """Into an empty database. Its rows come last and at once, so a restore that fails can be run again."""
    missing = _read_index(folder)
    with database.reading() as session:
        _require_unused(session)
    for name, digest in _checksums(folder):
        if not (folder / name).is_file() or _digest(folder / name) != digest:
            raise FakesiftError(f"The backup is damaged, so nothing was restored: {name} is missing or has changed.")

    def put_back(name: str) -> None:
        with (folder / name).open("rb") as file:
            files.write(name.removeprefix(f"{_MEDIA}/"), file)

    count = sum(1 for _ in _in_parallel(put_back, (name for name, _ in _checksums(folder) if name != _ROWS)))
    # Opening an earlier release's rows migrates them, and the backup must stay as it is.
    with TemporaryDirectory() as scratch, _sqlite(Path(shutil.copy(folder / _ROWS, scratch))) as copy:
        _copy_rows(copy, database)
    with database.reading() as session:
        return Summary(session.execute(select(func.count(Item.number))).scalar_one(), count, missing)


@contextmanager
def _sqlite(path: Path) -> Iterator[Database]:
    database = Database(path.absolute())
    try:
        yield database
    finally:
        database.engine.dispose()  # Which folds its log into the file


def _copy_rows(source: Database, target: Database) -> None:
    with source.snapshot() as reading, target.writing() as writing:
        _require_unused(writing)
        for table in Row.metadata.sorted_tables:
            order = [Model.created_at] if table is Model.__table__ else table.primary_key  # A parent before its child
            rows = reading.execute(select(table).order_by(*order).execution_options(yield_per=_AT_ONCE))
            for some in rows.mappings().partitions():
                writing.execute(insert(table), [dict(row) for row in some])
            if target.engine.dialect.name == "postgresql" and (serial := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, serial.name)
                writing.execute(select(func.setval(sequence, func.coalesce(func.max(serial), 0) + 1, text("false"))))


def _copy_media(session: Session, source: FileStore, target: FileStore) -> list[str]:
    """Returns the names that the rows need and the source lacks."""

    def copy(name: str) -> None:
        with suppress(NotFoundError):
            if not target.has(name):
                with source.local_path(name) as path, open(path, "rb") as file:
                    target.write(name, file)

    def copy_content(content_id: str) -> str:
        for name in source.names_in(folder_of(content_id)):
            if not name.rpartition("/")[2].startswith(_MADE_ON_DEMAND):
                copy(name)
        # Erasure removes the files in any order, so only an original that is still there vouches for the rest.
        return "" if source.has(original := original_of(content_id)) else original

    bundles = [bundle_of(version) for version in session.scalars(select(Model.version).filter_by(kept=True))]
    for name in bundles:
        copy(name)
    contents = session.scalars(select(Content.id).order_by(Content.id).execution_options(yield_per=_AT_ONCE))
    return [*(name for name in bundles if not target.has(name)), *filter(None, _in_parallel(copy_content, contents))]


def _drop_erased(session: Session, media: FileStore) -> None:
    for folder in Path(media.url).glob("contents/*/*"):
        if not session.scalar(select(Content.id).filter_by(id=folder.name)):
            media.remove(folder_of(folder.name))


def _write_checksums(folder: Path) -> int:
    """As sha256sum does. Returns the number of media files."""
    paths = (Path(parent, name) for parent, _, names in os.walk(folder / _MEDIA) for name in names)
    with (folder / _CHECKSUMS).open("w") as sums:
        count = sum(sums.write(f"{_digest(path)}  {path.relative_to(folder)}\n") > 0 for path in paths)
        sums.write(f"{_digest(folder / _ROWS)}  {_ROWS}\n")
    return count


def _checksums(folder: Path) -> Iterator[tuple[str, str]]:
    name = ""
    with (folder / _CHECKSUMS).open(errors="replace") as sums:
        for line in sums:
            digest, _, name = line.rstrip("\n").partition("  ")
            if name != _ROWS and (not name.startswith(f"{_MEDIA}/") or ".." in name or "//" in name):
                break
            yield name, digest
    if name != _ROWS:  # Which ends a whole list
        raise FakesiftError(f"The backup is damaged, so nothing was restored: {_CHECKSUMS} is cut short or garbled.")


def _read_index(folder: Path) -> list[str]:
    try:
        index = json.loads((folder / _INDEX).read_bytes())
        stated, missing = index["format"], list(index["missing"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise FakesiftError(f"{folder} is not a backup, or was never finished: it has no sound {_INDEX}.") from error
    if stated != FORMAT:
        raise FakesiftError(f"{folder} has backup format {stated}, and needs a newer fakesift.")
    return missing


def _is_used(session: Session) -> bool:
    return any(session.scalar(select(func.count()).select_from(table)) for table in (Key, Model))


def _require_unused(session: Session) -> None:
    if _is_used(session):
        raise ConflictError(
            "The database is in use, so it was left alone. "
            "Restore into a new FAKESIFT_HOME or an empty FAKESIFT_DATABASE_URL, before any 'fakesift up'."
        )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _in_parallel(work: Callable[[Thing], Result], things: Iterable[Thing]) -> Iterator[Result]:
    waiting = iter(things)
    with ThreadPoolExecutor(_THREADS) as pool:
        while some := list(islice(waiting, _AT_ONCE)):
            yield from pool.map(work, some)
