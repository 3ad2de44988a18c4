"""Media, features, evidence and bundles, in a folder or on S3."""

import errno
import io
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

import fsspec

from fakesift.domain.errors import FakesiftError, NotFoundError, StoreError, StoreFullError
from fakesift.domain.files import replacing, writable_folder
from fakesift.domain.home import state_folder

SPARE_BYTES = 32 * 1024**2  # Kept free of uploads, so that accepted jobs can still finish
_CHUNK_BYTES = 1024**2


def folder_of(content_id: str) -> str:
    """It holds everything that was made from that content, so erasure has one thing to remove."""
    return f"contents/{content_id[:2]}/{content_id}"


def original_of(content_id: str) -> str:
    return f"{folder_of(content_id)}/original"


def features_of(content_id: str, root: str) -> str:
    return f"{folder_of(content_id)}/features-{root}.safetensors"


def evidence_of(content_id: str, model: str, profile: str) -> str:
    return f"{folder_of(content_id)}/evidence-{model}-{profile}.zip"


def preview_of(content_id: str, part: int | None) -> str:
    """With no part, a still picture."""
    return f"{folder_of(content_id)}/preview{'.jpg' if part is None else f'-{part}.webm'}"


def bundle_of(model: str) -> str:
    return f"models/{model}.fakesift"


class FileStore:
    """Its methods raise StoreError, and NotFoundError for a file that is not there."""

    def __init__(self, url: str | None = None) -> None:
        """Opens `url`, FAKESIFT_MEDIA_URL or a folder in the home."""
        url = url or os.environ.get("FAKESIFT_MEDIA_URL") or str(state_folder("media"))
        self._is_local = not url.startswith("s3://")
        if self._is_local:
            if "://" in (path := url.removeprefix("file://")):
                raise FakesiftError("FAKESIFT_MEDIA_URL must be a folder, or like s3://BUCKET/PREFIX.")
            self.url = self._root = str(writable_folder(Path(path).expanduser().absolute()))
            self._system = fsspec.filesystem("file")
        else:
            # Or else a missing credential sends botocore to the cloud's metadata address.
            os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
            self.url = url
            self._system, self._root = fsspec.url_to_fs(
                url,
                use_listings_cache=False,
                default_block_size=8 * 1024**2,
                config_kwargs={"retries": {"max_attempts": 0}},
            )

    def require_room(self, size_bytes: int) -> None:
        with _as_store_errors():
            if self._is_local and shutil.disk_usage(self._root).free < size_bytes + SPARE_BYTES:
                raise StoreFullError("The media store's disk is full.")

    def write(self, name: str, content: BinaryIO | bytes) -> None:
        """Whole or not at all, and safe from a power cut once this returns."""
        source = io.BytesIO(content) if isinstance(content, bytes) else content
        source.seek(0)
        with _as_store_errors(), self._creating(name) as target:
            shutil.copyfileobj(source, target, _CHUNK_BYTES)

    def has(self, name: str) -> bool:
        with _as_store_errors(), suppress(FileNotFoundError):  # fsspec's isfile says no to an outage too.
            return bool(self._system.info(self._path(name))["type"] == "file")
        return False

    def names_in(self, folder: str) -> list[str]:
        with _as_store_errors():
            found = (path.rpartition(f"/{folder}/") for path in self._system.find(self._path(folder)))
            return [f"{folder}/{name}" for _, within, name in found if within and not name.endswith((".partial", "/"))]

    def check(self) -> None:
        """That files can be written, read and removed."""
        self.write(name := f"checks/{uuid.uuid4().hex}", b"check")
        self.read(name)
        self.remove("checks")

    def read(self, name: str) -> bytes:
        with _as_store_errors(name):
            return bytes(self._system.cat_file(self._path(name)))

    def chunks(self, name: str) -> Iterator[bytes]:
        with _as_store_errors(name), self._system.open(self._path(name)) as file:
            yield from iter(lambda: file.read(_CHUNK_BYTES), b"")

    @contextmanager
    def local_path(self, name: str) -> Iterator[str]:
        """A download has no name on disk, so not even a crash leaves it behind."""
        if self._is_local:
            with _as_store_errors(name):
                os.stat(self._path(name))
            yield self._path(name)
            return
        with TemporaryFile() as copy:
            with _as_store_errors():
                copy.writelines(self.chunks(name))
                copy.flush()
            yield f"/dev/fd/{copy.fileno()}"

    def remove(self, folder: str) -> None:
        with _as_store_errors(), suppress(FileNotFoundError):
            self._system.rm(self._path(folder), recursive=True)
        if self.names_in(folder) or self.has(folder):  # s3fs passes over each object that it is not allowed to delete.
            raise StoreError("The media store did not delete a file. Do its credentials allow that?")

    def _path(self, name: str) -> str:
        return f"{self._root.rstrip('/')}/{name}"

    @contextmanager
    def _creating(self, name: str) -> Iterator[BinaryIO]:
        if not self._is_local:
            with self._system.open(self._path(name), "wb") as upload:
                try:
                    yield upload
                except BaseException:
                    upload.closed = True  # Or closing it would store what has been written so far.
                    upload.discard()
                    raise
            return
        (path := Path(self._path(name))).parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial, partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        for folder in path.parents[: name.count("/") + 1]:
            os.fsync(descriptor := os.open(folder, os.O_RDONLY))
            os.close(descriptor)


@contextmanager
def _as_store_errors(sought: str | None = None) -> Iterator[None]:
    try:
        yield
    except FakesiftError:
        raise
    except Exception as error:  # s3fs lets the errors of botocore and aiohttp through.
        # s3fs raises the same for a bucket that is not there, as while a server starts.
        if sought and isinstance(error, FileNotFoundError) and "NoSuchBucket" not in repr(error.__cause__):
            raise NotFoundError(f"The media store has no {sought}.") from error
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise StoreFullError("The media store's disk is full.") from error
        raise StoreError(f"The media store is unavailable: {error}") from error
