"""Writing a result so that a failure never costs the one before it."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fakesift.domain.errors import FakesiftError


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path beside `target`, which takes its place once the block has succeeded."""
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def writable_folder(folder: Path) -> Path:
    """Made if need be, and then for its owner alone, since it will hold users' media."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise FakesiftError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    if not os.access(folder, os.W_OK | os.X_OK):
        raise FakesiftError(f"Cannot write to the folder {folder}: it is read-only.")
    return folder
