"""Backbone weights: from a folder, the hub's cache or, once, the hub."""

import hashlib
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fakesift.domain.errors import WeightsError
from fakesift.domain.home import home

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # Read when the hub client is imported.

from huggingface_hub import hf_hub_download, try_to_load_from_cache


@dataclass(frozen=True)
class HubFile:
    repository: str
    revision: str
    filename: str

    def __str__(self) -> str:
        return f"{self.repository}/{self.filename}"


def backbones_folder() -> Path | None:
    return Path(folder) if (folder := os.environ.get("FAKESIFT_BACKBONES")) else None


def supplied_folder(name: str) -> Path:
    """Where the operator puts weights that no hub serves."""
    return (backbones_folder() or home() / "backbones") / name


def verified_weights(file: HubFile, sha256: str | None) -> Path:
    """The local path of `file`, whose content is known to have this checksum."""
    return verified(locate(file), sha256)


def locate(file: HubFile) -> Path:
    if not (folder := backbones_folder()):
        return _from_hub(file)
    if not (path := folder / str(file)).is_file():
        raise WeightsError(f"Cannot read the backbone weights {path}: FAKESIFT_BACKBONES does not hold them.")
    return path


def verified(path: Path, sha256: str | None) -> Path:
    if (found := checksum(path)) != sha256:
        raise WeightsError(
            f"The backbone weights {path.resolve()} have checksum {found}, but the model needs {sha256}. "
            "If the file is damaged, delete it and get it again."
        )
    return path


def checksum(path: Path) -> str:
    try:
        status = path.stat()
        return _checksum(path, status.st_size, status.st_ctime_ns)
    except OSError as error:
        raise WeightsError(f"Cannot read the backbone weights {path}: {error.strerror}.") from error


@cache  # Several extractors share one file.
def _checksum(path: Path, size: int, changed_ns: int) -> str:
    with path.open("rb") as weights:
        return hashlib.file_digest(weights, "sha256").hexdigest()


def needs_download(file: HubFile) -> bool:
    return not backbones_folder() and not _in_hub_cache(file)


def _in_hub_cache(file: HubFile) -> Path | None:
    cached = try_to_load_from_cache(file.repository, file.filename, revision=file.revision)
    return Path(cached) if isinstance(cached, str) else None


def _from_hub(file: HubFile) -> Path:
    if cached := _in_hub_cache(file):
        return cached
    try:
        return Path(hf_hub_download(file.repository, file.filename, revision=file.revision))
    except Exception as error:  # The client lets the errors of its transports through.
        raise WeightsError(
            f"The backbone weights {file} are not on this machine and could not be downloaded from huggingface.co: "
            f"{error} Connect once, or set FAKESIFT_BACKBONES to a folder that holds them."
        ) from error
