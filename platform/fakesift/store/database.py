"""Connections and transactions, which behave alike on SQLite and PostgreSQL."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import URL, Engine, create_engine, event, exc, make_url, text
from sqlalchemy.orm import Session

from fakesift.domain.errors import FakesiftError, StoreError, StoreFullError
from fakesift.domain.home import state_folder

_WAIT_S = 10
_WRITERS_LOCK = 0x66616B65  # Any number, of PostgreSQL's advisory locks
_DISK_FULL = "53100"


class Database:
    """Writers take turns, across processes too, so what a writer has read stays true until it commits."""

    def __init__(self, url: str | Path | None = None, *, migrate: bool = True) -> None:
        """Opens `url` or an SQLite file, else FAKESIFT_DATABASE_URL or the home's, and brings its tables up to date."""
        self.engine = _engine(url or os.environ.get("FAKESIFT_DATABASE_URL") or state_folder("store") / "store.sqlite")
        self._is_sqlite = self.engine.dialect.name == "sqlite"
        self._turn = threading.Lock()  # SQLite's own waiting is a loop of sleeps.
        if migrate:
            self._migrate()

    def _migrate(self) -> None:
        try:
            with self.writing() as session:
                command.upgrade(migration_config(session), "head")
        except CommandError as error:
            raise StoreError(f"The database was made by a newer fakesift, and was left alone. {error}") from error
        except exc.DBAPIError as error:
            raise StoreError(f"The database cannot be set up: {error.orig}") from error

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with _as_store_errors(), Session(self.engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        if not self._turn.acquire(timeout=_WAIT_S):
            raise StoreError("The database is too slow to answer.")
        try:
            with self.reading() as session, session.begin():
                lock = "BEGIN IMMEDIATE" if self._is_sqlite else f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"
                session.execute(text(lock))
                yield session
        finally:
            self._turn.release()

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """Every query sees the same moment, and holds up no writer."""
        with self.reading() as session:
            session.execute(text("BEGIN" if self._is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
            yield session

    def state(self) -> Literal["empty", "older", "current", "newer"]:
        """Of its tables, beside this release's."""
        with self.reading() as session:
            revision = MigrationContext.configure(session.connection()).get_current_revision()
            known = [one.revision for one in ScriptDirectory.from_config(migration_config(session)).walk_revisions()]
        if revision in known:
            return "current" if revision == known[0] else "older"
        return "newer" if revision else "empty"

    def check(self) -> None:
        with self.reading() as session:
            session.execute(text("SELECT 1"))

    def scrub(self) -> None:
        """Empty SQLite's log, where deleted text would linger."""
        if self._is_sqlite:
            with self.reading() as session:
                session.execute(text("PRAGMA wal_checkpoint(TRUNCATE)"))


def migration_config(session: Session) -> Config:
    config = Config(attributes={"connection": session.connection()})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config


def _engine(given: str | Path) -> Engine:
    try:
        url = URL.create("sqlite", database=str(given)) if isinstance(given, Path) else make_url(given)
    except (exc.ArgumentError, ValueError) as error:  # Not quoted, since it may hold a password.
        raise FakesiftError("FAKESIFT_DATABASE_URL is not like postgresql://USER:PASSWORD@HOST/NAME.") from error
    if url.get_backend_name() == "sqlite" and url.database:
        engine = create_engine(url, connect_args={"timeout": _WAIT_S}, max_overflow=-1, hide_parameters=True)
        event.listen(engine, "connect", _prepare_sqlite)
        return engine
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise FakesiftError("FAKESIFT_DATABASE_URL must start with postgresql://, or with sqlite:/// and a path.")
    patience = {"connect_timeout": str(_WAIT_S), "tcp_user_timeout": str(3000 * _WAIT_S), "keepalives_idle": "10"}
    url = url.set(drivername="postgresql+psycopg", query={**patience, **url.query})
    return create_engine(
        url, isolation_level="READ COMMITTED", pool_pre_ping=True, pool_timeout=_WAIT_S, hide_parameters=True
    )


def _prepare_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # `writing` begins its own transactions.
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON"
    )


@contextmanager
def _as_store_errors() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.InterfaceError, exc.InternalError) as error:
        cause = error.orig
        if getattr(cause, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL or getattr(cause, "sqlstate", "") == _DISK_FULL:
            raise StoreFullError("The database's disk is full.") from error
        raise StoreError(f"The database is unavailable: {str(cause).splitlines()[0]}") from error
    except exc.TimeoutError as error:
        raise StoreError("The database is too slow to answer.") from error
