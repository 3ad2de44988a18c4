"""The Ray Serve applications, and a lane into them for each modality, so that none waits for another."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import ray
from ray import serve

from fakesift.domain.classes import Modality
from fakesift.domain.errors import ClusterError
from fakesift_services.ray_shares import gpu_share, nodes
from fakesift_services.service.orders import CPUS_A_REPLICA, Brief, Misrouted, Order, Scanned
from fakesift_services.service.replica import Replica


@dataclass(frozen=True)
class Lane:
    """Its methods raise ClusterError if the replica dies, and otherwise what the replica met."""

    modality: Modality
    sharing: tuple[Modality, ...]  # The lanes that lead to the same replicas, this one among them
    slots: int  # Scans at a time
    _handle: Any

    async def scan(self, order: Order) -> Scanned | Misrouted:
        result: Scanned | Misrouted = await self._call("scan", order)
        return result

    async def draw(self, order: Order) -> bytes:
        return bytes(await self._call("draw", order))

    async def preview(self, order: Order, part: int | None) -> bytes:
        return bytes(await self._call("preview", order, part))

    async def check(self) -> None:
        """Returns once a replica with a loaded model has answered."""
        await self._call("fault")

    async def _call(self, method: str, *arguments: object) -> Any:
        try:
            result = await getattr(self._handle, method).remote(*arguments)
        except (ray.exceptions.RayError, serve.exceptions.RayServeException) as error:
            raise ClusterError(f"its worker died or failed ({type(error).__name__})") from error
        if isinstance(result, Exception):
            raise result
        return result


@contextmanager
def deployed(name: str, replicas: dict[Brief, int], shared: bool) -> Iterator[list[Lane]]:
    """On a `shared` cluster the applications are deleted at the end. A private one goes down whole."""
    names = [f"{name}-{brief.modalities[0]}" for brief in replicas]
    gpus = gpu_share(nodes(), CPUS_A_REPLICA, sum(replicas.values()))
    targets = [
        serve.RunTarget(_application(brief, count, gpus), own_name, route_prefix=None)
        for own_name, (brief, count) in zip(names, replicas.items(), strict=True)
    ]
    try:
        try:
            # Our own API is the only way in: Serve's HTTP port would ask for no key.
            serve.start(proxy_location="Disabled", logging_config={"log_level": "WARNING"})
            handles = serve.run_many(targets)
        except (RuntimeError, ray.exceptions.RayError, serve.exceptions.RayServeException) as error:
            raise ClusterError(f"Ray Serve could not start the workers: {error}") from error
        yield [
            Lane(modality, brief.modalities, count * brief.slots(modality), handle)
            for (brief, count), handle in zip(replicas.items(), handles, strict=True)
            for modality in brief.modalities
        ]
    finally:
        for own_name in names if shared else ():
            serve.delete(own_name)


def _application(brief: Brief, replicas: int, gpus: float) -> Any:
    deployment: Any = serve.deployment(
        Replica,
        name=f"{brief.modalities[0]}-extractors",
        num_replicas=replicas,
        # One drawing, one preview and one check in each lane get past the scans.
        max_ongoing_requests=sum(brief.slots(modality) + 3 for modality in brief.modalities),
        ray_actor_options={"num_cpus": CPUS_A_REPLICA, "num_gpus": gpus},
        health_check_period_s=2,
        health_check_timeout_s=120,
        graceful_shutdown_timeout_s=2,
        graceful_shutdown_wait_loop_s=0.2,
        logging_config={"enable_access_log": False, "log_level": "WARNING"},
    )
    return deployment.bind(brief)
