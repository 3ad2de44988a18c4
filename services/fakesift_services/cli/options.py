"""What the commands share: options, the choice of where to run, and checks on output files."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fakesift.domain.errors import FakesiftError
from fakesift.features.nursery import start_nursery
from fakesift.media.sources import walk
from fakesift_services.ray_runtime import LOCAL

if TYPE_CHECKING:
    from fakesift.features.jobs import RunnerFactory

Labels = Annotated[
    Path,
    typer.Argument(
        metavar="LABELS", help="A CSV file with the columns path and label, or a folder of class-named folders."
    ),
]
Model = Annotated[
    Path | None, typer.Option(metavar="BUNDLE", help="A bundle from 'fakesift train', in place of the default model.")
]
RayAddress = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help=f"Work on this Ray cluster, in place of this machine's cores. '{LOCAL}' starts a private one.",
    ),
]
TrustList = Annotated[
    Path | None,
    typer.Option(
        metavar="PEM",
        envvar="FAKESIFT_TRUST_LIST",
        help="Certificates whose Content Credentials are believed when they declare generative AI.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor keep features on disk.")]


def choose_runner(ray_address: str | None, no_cache: bool) -> "RunnerFactory":
    if ray_address:
        from fakesift_services.batch import RayRunner

        return partial(RayRunner, address=ray_address, cache=not no_cache)
    start_nursery()
    from fakesift.features.workers import Workers

    return partial(Workers, cache=not no_cache)


def files_under(paths: Sequence[str]) -> list[str]:
    """A path that is not there is refused, where a scan would give it a report."""
    if missing := [path for path in paths if not os.path.exists(path)]:
        raise FakesiftError(f"There is no file or folder {missing[0]}.")
    return list(dict.fromkeys(walk(paths)))


def check_output(path: Path, kind: str, is_that_kind: Callable[[Path], bool]) -> None:
    """Refuse before the work what would fail after it, or destroy something else, as `--csv *.jpg` would."""
    if path.is_dir():
        raise FakesiftError(f"Cannot write {path}: it is a folder. Name a file.")
    if not os.access(path if path.exists() else path.parent, os.W_OK) or not path.parent.is_dir():
        raise FakesiftError(f"Cannot write {path}: its folder does not exist, or it is read-only.")
    if path.is_file() and path.stat().st_size and not is_that_kind(path):
        raise FakesiftError(f"{path} exists and is not {kind}, so it was left alone. Name another file, or delete it.")


def starts_with(text: str) -> Callable[[Path], bool]:
    def check(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(len(text)).lower() == text.lower().encode()

    return check
