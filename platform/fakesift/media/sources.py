"""From the paths that a user names to open files."""

import hashlib
import io
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

import filetype

from fakesift.domain.errors import MediaError
from fakesift.domain.limits import MAX_FILE_BYTES

Source = str | os.PathLike[str] | bytes


def walk(paths: Iterable[str | os.PathLike[str]]) -> Iterator[str]:
    """Each path that is not a folder, and every file below each one that is, joined to the folder as given.

    A folder that cannot be listed is yielded itself, so that it gets an error instead of going unnoticed.
    """
    for path in paths:
        yield from _walk(os.fspath(path), frozenset())


def _walk(path: str, ancestors: frozenset[str]) -> Iterator[str]:
    try:
        names = sorted(os.listdir(path))
    except (OSError, ValueError):
        yield path
        return
    if (folder := os.path.realpath(path)) not in ancestors:  # A link may lead back up the tree.
        for name in names:
            yield from _walk(os.path.join(path, name), ancestors | {folder})


@contextmanager
def opened(source: Source) -> Iterator[BinaryIO]:
    """Open a path or wrap bytes; raises MediaError for what is missing, unreadable, empty or too large."""
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else _open_regular(source) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            if size == 0:
                raise MediaError("the file is empty")
            if size > MAX_FILE_BYTES:
                raise MediaError(f"the file has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}")
            yield file
    except FileNotFoundError as error:
        raise MediaError("the file does not exist") from error
    except OSError as error:
        raise MediaError(f"the file cannot be read: {error.strerror or error}") from error


def _open_regular(path: str | os.PathLike[str]) -> BinaryIO:
    mode = os.stat(path).st_mode
    if stat.S_ISDIR(mode):
        os.listdir(path)  # Raises the cause if the folder is closed to us.
        raise MediaError("this is a folder, not a file")
    if not stat.S_ISREG(mode):  # Opening a pipe would wait for ever.
        raise MediaError("this is a pipe, socket or device, not a regular file")
    return open(path, "rb")


def mime_type(file: BinaryIO) -> str | None:
    """What the content says that the file is, whatever its name."""
    file.seek(0)
    mime: str | None = filetype.guess_mime(file.read(8192))
    return mime


def content_hash(file: BinaryIO) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()
