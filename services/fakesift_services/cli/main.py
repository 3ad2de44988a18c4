"""The entry point: the commands, and what becomes of their errors."""

import io
import signal
import sys
import warnings
from importlib.metadata import version
from typing import Annotated

import typer

from fakesift.domain.errors import FakesiftError
from fakesift_services.cli.backup import backup, restore
from fakesift_services.cli.demo import demo
from fakesift_services.cli.doctor import doctor
from fakesift_services.cli.drift import drift
from fakesift_services.cli.evaluate import evaluate
from fakesift_services.cli.keys import keys
from fakesift_services.cli.models import models
from fakesift_services.cli.retrain import retrain
from fakesift_services.cli.scan import scan
from fakesift_services.cli.select import select
from fakesift_services.cli.terminal import printable
from fakesift_services.cli.train import train
from fakesift_services.cli.up import up

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (up, demo, scan, select, train, evaluate, drift, retrain, backup, restore, doctor):
    app.command()(command)
app.add_typer(keys, name="keys")
app.add_typer(models, name="models")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fakesift {version('fakesift')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    """Tell real pictures, video and speech from fakes."""


def main() -> None:
    # Pillow warns of odd metadata, and of sizes that fakesift checks itself, without naming the file.
    warnings.filterwarnings("ignore", module="PIL")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # Unwind, so that Ray is stopped too.
    try:
        app()
    except (FakesiftError, OSError) as error:
        print("Error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        sys.exit(2)
