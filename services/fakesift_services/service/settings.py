"""What an operator may choose about the service. The database and media store are named in the environment alone."""

from dataclasses import dataclass
from pathlib import Path

from fakesift_services.ray_runtime import LOCAL

DEMO_MARK = "DEMONSTRATION.txt"  # In a home that `fakesift demo` filled


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    console_port: int = 8501
    console: bool = True
    model: Path | None = None
    trust_list: Path | None = None
    ray_address: str = LOCAL
    max_upload_mb: int = 2048
    max_waiting: int = 10_000
    image_replicas: int | None = None  # By default one for every 16 cores, up to four
    video_replicas: int = 1
    audio_replicas: int = 0
    most_replicas: int = 0  # Of each kind, under load
    replica_cpus: int | None = None  # By default they share this machine's cores
