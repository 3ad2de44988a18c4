"""`fakesift doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from fakesift_services.cli.options import TrustList
from fakesift_services.cli.terminal import printable
from fakesift_services.service.settings import Settings


def doctor(
    model: Annotated[Path | None, typer.Option(envvar="FAKESIFT_MODEL", metavar="BUNDLE")] = None,
    trust_list: TrustList = None,
    host: Annotated[str, typer.Option(envvar="FAKESIFT_HOST")] = Settings.host,
    port: Annotated[int, typer.Option(envvar="FAKESIFT_PORT", min=1, max=65535)] = Settings.port,
    console_port: Annotated[
        int, typer.Option(envvar="FAKESIFT_CONSOLE_PORT", min=1, max=65535)
    ] = Settings.console_port,
    ray_address: Annotated[str, typer.Option(envvar="FAKESIFT_RAY_ADDRESS")] = Settings.ray_address,
) -> None:
    """Check what 'fakesift up' needs with these settings, and say how to mend what is missing.

    It downloads nothing and migrates nothing. Exits with 1 if something must be mended.
    """
    settings = Settings(**locals())
    from fakesift_services.checkup import Health, checkup

    sound = True
    for subject, health, words in checkup(settings):
        print(f"{health:5} {subject:12} {printable(words)}")
        sound &= health is not Health.FAULT
    raise typer.Exit(not sound)
