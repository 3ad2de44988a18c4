"""`fakesift up`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fakesift.domain.limits import MAX_FILE_BYTES
from fakesift_services.cli.options import TrustList
from fakesift_services.service.settings import Settings


def _setting(name: str, text: str, **more: Any) -> Any:
    return typer.Option(envvar=f"FAKESIFT_{name}", help=text, **more)


def up(
    port: Annotated[int, _setting("PORT", "The API's port.", min=1, max=65535)] = Settings.port,
    console_port: Annotated[
        int, _setting("CONSOLE_PORT", "The console's port.", min=1, max=65535)
    ] = Settings.console_port,
    console: Annotated[bool, _setting("CONSOLE", "Whether to serve the console.")] = Settings.console,
    host: Annotated[str, _setting("HOST", "The address of both. Beyond loopback, put TLS in front.")] = Settings.host,
    model: Annotated[Path | None, _setting("MODEL", "A bundle, in place of the default.", metavar="BUNDLE")] = None,
    trust_list: TrustList = None,
    ray_address: Annotated[
        str, _setting("RAY_ADDRESS", "A Ray cluster to use, in place of a private one.", metavar="HOST:PORT")
    ] = Settings.ray_address,
    max_upload_mb: Annotated[
        int, _setting("MAX_UPLOAD_MB", "The largest upload, in MiB.", min=1, max=MAX_FILE_BYTES // 1024**2)
    ] = Settings.max_upload_mb,
    max_waiting: Annotated[
        int, _setting("MAX_WAITING", "Queued jobs of one modality, beyond which uploads get 429.", min=1)
    ] = Settings.max_waiting,
    image_replicas: Annotated[
        int | None, _setting("IMAGE_REPLICAS", "Workers for pictures. By default one for 16 cores, up to 4.", min=1)
    ] = None,
    video_replicas: Annotated[int, _setting("VIDEO_REPLICAS", "Workers for video.", min=1)] = Settings.video_replicas,
    audio_replicas: Annotated[
        int, _setting("AUDIO_REPLICAS", "Workers for sound. With none, video's take it.", min=0)
    ] = Settings.audio_replicas,
    most_replicas: Annotated[
        int, _setting("MOST_REPLICAS", "Add workers under load, up to this many of each kind.", min=0)
    ] = Settings.most_replicas,
    replica_cpus: Annotated[
        int | None, _setting("REPLICA_CPUS", "CPUs that Ray sets aside for each worker, on a cluster.", min=1)
    ] = None,
) -> None:
    """Serve the console and the API until Ctrl-C or SIGTERM.

    It keeps its data under FAKESIFT_HOME, unless FAKESIFT_DATABASE_URL and FAKESIFT_MEDIA_URL name other places.
    """
    settings = Settings(**locals())
    from fakesift_services.service.up import run_service

    run_service(settings)
