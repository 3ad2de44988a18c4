"""`fakesift demo`."""

from pathlib import Path
from typing import Annotated

import typer

from fakesift.domain.home import home
from fakesift_services.service.settings import Settings


def demo(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The API's port.")] = Settings.port,
    console_port: Annotated[int, typer.Option(min=1, max=65535, help="The console's port.")] = Settings.console_port,
    folder: Annotated[
        Path | None, typer.Option("--home", metavar="DIR", help="Its own folder. By default 'demo' in FAKESIFT_HOME.")
    ] = None,
) -> None:
    """Serve the console until Ctrl-C, full of media that fakesift makes itself. Your own data is not touched."""
    from fakesift_services.demo.run import run_demo

    run_demo(folder or home() / "demo", Settings(port=port, console_port=console_port))
