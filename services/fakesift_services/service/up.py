"""Starting the service, and stopping it."""

import asyncio
import hashlib
import json
import math
import os
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

from joblib import cpu_count
from sqlalchemy.orm import Session

from fakesift.domain.classes import Modality
from fakesift.domain.errors import BundleError, FakesiftError
from fakesift.domain.service import Trigger
from fakesift.media.credentials import read_trust_list
from fakesift.models.archive import DEFAULT_BUNDLE, fingerprint, read_archive, require_format
from fakesift.store import keys, registry, rounds
from fakesift.store.database import Database
from fakesift.store.files import FileStore, bundle_of
from fakesift.store.intake import Intake
from fakesift_services.loop.summaries import summary_of
from fakesift_services.ray_runtime import LOCAL, ray_session
from fakesift_services.service.logs import log, log_as_json
from fakesift_services.service.orders import Brief, Deployment
from fakesift_services.service.settings import Settings

if TYPE_CHECKING:
    from fakesift_services.service.lanes import Lane

_MOST_CORES_A_REPLICA = 16
_MOST_IMAGE_REPLICAS = 4  # By default
_SHARED_CPUS = 0.25  # The replicas must fit two cores, which they share by priority.


def run_service(settings: Settings, on_ready: Callable[[str], None] = lambda _: None) -> None:
    """Returns after Ctrl-C or SIGTERM. `on_ready` is given the API's address, and must not wait."""
    log_as_json()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        _interrupt_on_signals()
        # All that can be refused quickly comes before Ray.
        listener = stack.enter_context(_bound(settings.host, settings.port))
        if settings.console and settings.console_port == settings.port:
            raise FakesiftError("The API and the console need different ports.")
        console = stack.enter_context(_bound(settings.host, settings.console_port)) if settings.console else None
        trusted_pem, database, files = read_trust_list(settings.trust_list), Database(), FileStore()
        model, summary = _publish(settings, files)
        log("starting", model=model, note="The first start downloads 890 MB of backbones.")

        os.environ.setdefault("RAY_worker_niceness", "0")  # Its own 15 leaves no room below pictures.
        plan = _deployments(settings, model, files.url, trusted_pem)
        stack.enter_context(ray_session(settings.ray_address, cpus=math.ceil(sum(one.cpus * one.most for one in plan))))
        _interrupt_on_signals()  # Ray has set its own.
        from fakesift_services.api.server import serve
        from fakesift_services.service.core import Service
        from fakesift_services.service.lanes import deployed

        # The same after a restart, so that it replaces what a killed service left on a shared cluster.
        name = f"fakesift-{_digest(f'{socket.gethostname()} {listener.getsockname()} {files.url}')}"
        lanes = stack.enter_context(deployed(name, plan, shared=settings.ray_address != LOCAL))
        asyncio.run(_check(lanes))

        with database.writing() as session:
            _install(session, model, summary, _digest(trusted_pem))
            secret = keys.create_first_admin(session)
        if secret:
            print(f"Admin key, shown only now: {secret}")
        intake = Intake(database, files, settings.max_waiting)
        service = Service(intake, lanes, settings.max_upload_mb * 1024**2, summary["finds_cuts"])
        serve(service, listener, console, on_ready)
        _ignore_signals()
    log("stopped")


def _bound(host: str, port: int) -> socket.socket:
    """Not yet listening, so that callers are refused, and not kept waiting, until scans can be served."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise FakesiftError(f"Cannot listen on port {port} of {host}: {error.strerror}.") from error
    return listener


def _publish(settings: Settings, files: FileStore) -> tuple[str, dict[str, Any]]:
    """The workers take the bundle from the media store, where it stays to explain its reports."""
    members = read_archive(path := settings.model or DEFAULT_BUNDLE)
    try:
        require_format(json.loads(members["manifest.json"])["format"], path)
        summary = summary_of(members)
    except (KeyError, TypeError, ValueError) as error:
        raise BundleError(f"{path} is damaged, or is not a model bundle for this release: {error!r}.") from error
    if not files.has(name := bundle_of(model := fingerprint(members))):
        files.write(name, path.read_bytes())
    return model, summary


def _install(session: Session, root: str, summary: dict[str, Any], trust: str) -> None:
    """A budget that the team had set carries over to another bundle."""
    earlier = next((one for one in registry.all_models(session) if one.live), None)
    registry.install(session, root, summary, trust)
    if earlier and earlier.root not in (root, earlier.version):
        given = registry.find_model(session, earlier.root).summary["budget"]
        if (budget := earlier.summary["budget"]) not in (given, summary["budget"]):
            rounds.request_round(session, None, Trigger.BUDGET, budget)


def _deployments(settings: Settings, model: str, media_url: str, trusted_pem: str) -> list[Deployment]:
    cores = settings.replica_cpus or min(cpu_count(), _MOST_CORES_A_REPLICA)
    filling = 1 if settings.replica_cpus else min(math.ceil(cpu_count() / cores), _MOST_IMAGE_REPLICAS)
    counts = {
        (Modality.IMAGE,): settings.image_replicas or filling,
        # Each process costs a gigabyte, and video's has all that sound needs.
        (Modality.VIDEO,) if settings.audio_replicas else (Modality.VIDEO, Modality.AUDIO): settings.video_replicas,
        (Modality.AUDIO,): settings.audio_replicas,
    }
    cpus = settings.replica_cpus or _SHARED_CPUS
    return [
        Deployment(Brief(own, model, media_url, trusted_pem, cores), count, max(count, settings.most_replicas), cpus)
        for own, count in counts.items()
        if count
    ]


async def _check(lanes: "list[Lane]") -> None:
    for lane in lanes:  # All at once would look like load, and bring more replicas.
        await lane.check()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _interrupt_on_signals() -> None:
    def interrupt(*_: object) -> None:
        _ignore_signals()
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)


def _ignore_signals() -> None:
    """A second one would cut the tidying short, and leave Ray's processes behind."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
