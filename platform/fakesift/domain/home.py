"""Where fakesift keeps its state."""

import os
from pathlib import Path

from platformdirs import user_data_path

from fakesift.domain.errors import FakesiftError


def home() -> Path:
    return Path(os.environ.get("FAKESIFT_HOME") or user_data_path("fakesift", appauthor=False)).expanduser().absolute()


def state_folder(name: str) -> Path:
    """A folder under the home that only its owner can open, since it holds tokens or traces of users' media."""
    folder = home() / name
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise FakesiftError(
            f"Cannot create {folder}: {error.strerror}. Set FAKESIFT_HOME to a writable folder."
        ) from error
    return folder
