"""`fakesift models`."""

from enum import StrEnum
from typing import Annotated

import typer

from fakesift_services.cli.terminal import printable

models = typer.Typer(no_args_is_help=True, help="Manage pretrained weights.", rich_markup_mode=None)


class Pullable(StrEnum):
    FACENET = "facenet"


@models.command()
def pull(
    name: Annotated[Pullable, typer.Argument(help="The weights to get.")],
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="URL|PATH", help="An address, file or folder, in place of the GitHub release."),
    ] = None,
) -> None:
    """Get weights that are not on the model hub. Later training runs use them."""
    from fakesift.features.facenet import RELEASE_URL, pull_weights
    from fakesift.features.weights import checksum

    path = pull_weights(source or RELEASE_URL)
    print(f"Wrote {name} to {printable(str(path))}, with SHA-256 {checksum(path)}")
