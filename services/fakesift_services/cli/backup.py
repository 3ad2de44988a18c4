"""`fakesift backup` and `fakesift restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fakesift_services.cli.terminal import note

if TYPE_CHECKING:
    from fakesift.store.backup import Summary

_MISSING_SHOWN = 20


def backup(folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder.")]) -> None:
    """Copy the service's database, media and models into a folder, whether or not it is up.

    Exits with 1 if the media store had lost files that the database names. The rest is backed up all the same.
    """
    from fakesift.store.backup import back_up
    from fakesift.store.database import Database
    from fakesift.store.files import FileStore

    _tell("Backed up", back_up(Database(), FileStore(), folder))


def restore(folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="From 'fakesift backup'.")]) -> None:
    """Fill an empty database and a media store from a backup, which may come from another kind of either."""
    from fakesift.store import backup
    from fakesift.store.database import Database
    from fakesift.store.files import FileStore

    _tell("Restored", backup.restore(folder, Database(), FileStore()))


def _tell(done: str, summary: "Summary") -> None:
    note(f"{done} {summary.items:,} items and {summary.files:,} files.")
    if summary.missing:
        note(f"The media store had lost {len(summary.missing):,} files: {', '.join(summary.missing[:_MISSING_SHOWN])}")
        raise typer.Exit(1)
