"""Each thing that a scan or the service needs, tried in turn. Imports are late, since any of them may be what fails."""

import importlib
import io
import os
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import partial
from pathlib import Path

from fakesift.domain.errors import FakesiftError, StoreError
from fakesift.domain.home import home, state_folder
from fakesift_services.ray_runtime import LOCAL, require_listener
from fakesift_services.service.settings import Settings


class Health(StrEnum):
    OK = "ok"
    NOTE = "note"
    FAULT = "FAULT"


Finding = tuple[Health, str]
_LIBRARIES = ("torch", "lightgbm", "av", "cv2", "onnxruntime", "c2pa", "psycopg")
_LEAST_MEMORY_GB, _LEAST_DISK_GB = 4, 5


def checkup(settings: Settings) -> Iterator[tuple[str, Health, str]]:
    checks: dict[str, Callable[[], Finding]] = {
        "Libraries": _libraries,
        "Processor": _processor,
        "Memory": _memory,
        "Home": _home,
        "Model": partial(_model, settings.model),
        "Trust list": partial(_trust_list, settings.trust_list),
        "Database": _database,
        "Media store": _media_store,
        "Ray": partial(_ray, settings.ray_address),
        "Ports": partial(_ports, settings),
    }
    for subject, check in checks.items():
        try:
            yield subject, *check()
        except (FakesiftError, OSError) as error:
            yield subject, Health.FAULT, str(error)
        except ImportError:
            yield subject, Health.FAULT, "It cannot be checked until the libraries are mended."


def _libraries() -> Finding:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    for name in _LIBRARIES:
        try:
            importlib.import_module(name)
        except (ImportError, OSError) as error:
            cure = "Install libgomp1." if "gomp" in str(error) else "Install fakesift again, with -c constraints.txt."
            return Health.FAULT, f"{name} cannot be imported: {error}. {cure}"
    return Health.OK, "All of them load."


def _processor() -> Finding:
    from fakesift.features.hardware import Precision, fastest_precision
    from fakesift.features.workers import usable_cores

    words = f"{usable_cores()} cores; the backbones run as {(precision := fastest_precision())}."
    if precision == Precision():
        return Health.NOTE, f"{words} A processor with AVX2 or VNNI, or a GPU, would be quicker."
    return Health.OK, words


def _memory() -> Finding:
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if (quota := Path("/sys/fs/cgroup/memory.max")).exists() and (limit := quota.read_text().strip()).isdigit():
        total = min(total, int(limit))
    if total < _LEAST_MEMORY_GB * 1e9:
        return Health.FAULT, f"{total / 1e9:.1f} GB. A scan needs 2 and the service {_LEAST_MEMORY_GB}: add more."
    return Health.OK, f"{total / 1e9:.0f} GB."


def _home() -> Finding:
    for folder in (state_folder("cache"), tempfile.gettempdir()):
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            return Health.FAULT, f"Cannot write in {folder}: {error.strerror}. Set FAKESIFT_HOME to a folder of yours."
        if (free := shutil.disk_usage(folder).free / 1e9) < _LEAST_DISK_GB:
            return Health.NOTE, f"{folder} has only {free:.1f} GB free. Make room, or move FAKESIFT_HOME or TMPDIR."
    return Health.OK, f"{home()} can be written."


def _model(path: Path | None) -> Finding:
    from PIL import Image

    from fakesift.features import clip, whisper
    from fakesift.features.weights import needs_download
    from fakesift.features.workers import Workers
    from fakesift.models.bundle import load_bundle
    from fakesift.scan import Scanner

    needed = {spec.weights_sha256 for spec in load_bundle(path).extractors}
    backbones = {whisper.WhisperLayers.current.weights_sha256: whisper.WEIGHTS}
    backbones |= {size.sha256: size.weights for size in (clip.BASE, clip.LARGE)}
    if absent := [str(file) for digest, file in backbones.items() if digest in needed and needs_download(file)]:
        return Health.FAULT, (
            f"{' and '.join(absent)} must be downloaded. The first scan does that from huggingface.co; "
            "with no network, set FAKESIFT_BACKBONES to a folder that holds them."
        )
    Image.effect_mandelbrot((256, 256), (-2, -1.5, 1, 1.5), 50).save(picture := io.BytesIO(), "PNG")
    report = Scanner(path, runner=partial(Workers, cache=False)).scan(picture.getvalue())
    if report.error:
        return Health.FAULT, f"A trial scan failed: {report.error}. Install fakesift again, with -c constraints.txt."
    return Health.OK, f"{report.model} and its backbones are whole, and scanned a picture."


def _trust_list(path: Path | None) -> Finding:
    from fakesift.media.credentials import read_trust_list

    count = read_trust_list(path).count("BEGIN CERTIFICATE")
    return Health.OK, f"{count} certificates." if path else "None, so Content Credentials reach review at most."


def _database() -> Finding:
    from fakesift.store.database import Database

    try:
        state = Database(migrate=False).state()
    except StoreError as error:
        return Health.FAULT, f"{error} Start it, create the database, or mend FAKESIFT_DATABASE_URL."
    return {
        "empty": (Health.OK, "It is empty. The first start makes its tables."),
        "current": (Health.OK, "Its tables are this release's."),
        "older": (Health.NOTE, "The next start migrates it. First back it up, with the release that made it."),
        "newer": (Health.FAULT, "A newer fakesift made it. Upgrade, or restore a backup of this release's."),
    }[state]


def _media_store() -> Finding:
    from fakesift.store.files import FileStore

    try:
        (files := FileStore()).check()
    except StoreError as error:
        return Health.FAULT, f"{error} Check FAKESIFT_MEDIA_URL and, for S3, the bucket and the AWS_ variables."
    return Health.OK, f"{files.url} can be written, read and erased."


def _ray(address: str) -> Finding:
    if address == LOCAL:
        return Health.OK, "A private one starts with the service."
    try:
        require_listener(address)
    except FakesiftError as error:
        return Health.FAULT, f"{error}. Start the cluster, or unset FAKESIFT_RAY_ADDRESS."
    if not os.environ.get("RAY_AUTH_TOKEN") and os.environ.get("RAY_AUTH_MODE") != "disabled":
        return Health.NOTE, f"{address} answers. Set RAY_AUTH_TOKEN to its token, unless that is in Ray's own file."
    return Health.OK, f"{address} answers."


def _ports(settings: Settings) -> Finding:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    for port, option in ((settings.port, "--port"), (settings.console_port, "--console-port")):
        try:
            socket.create_server((settings.host, port), family=family).close()
        except OSError as error:
            return (
                Health.NOTE,
                f"Port {port}: {os.strerror(error.errno or 0)}. Unless the service is up, give it another {option}.",
            )
    return Health.OK, f"{settings.port} and {settings.console_port} are free."
