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
from fakesift_services.service.orders import Deployment, Misrouted, Order, Scanned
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
def deployed(name: str, plan: list[Deployment], shared: bool) -> Iterator[list[Lane]]:
    """On a `shared` cluster the applications are deleted at the end. A private one goes down whole."""
    names = [f"{name}-{one.brief.modalities[0]}" for one in plan]
    gpus = gpu_share(nodes(), plan[0].cpus, sum(one.most for one in plan))
    targets = [
        serve.RunTarget(_application(one, gpus), own, route_prefix=None) for own, one in zip(names, plan, strict=True)
    ]
    try:
        try:
            # Our own API is the only way in: Serve's HTTP port would ask for no key.
            serve.start(proxy_location="Disabled", logging_config={"log_level": "WARNING"})
            handles = serve.run_many(targets)
        except (RuntimeError, ray.exceptions.RayError, serve.exceptions.RayServeException) as error:
            raise ClusterError(f"Ray Serve could not start the workers: {error}") from error
        yield [
            Lane(modality, one.brief.modalities, one.most * one.brief.slots(modality), handle)
            for one, handle in zip(plan, handles, strict=True)
            for modality in one.brief.modalities
        ]
    finally:
        for own_name in names if shared else ():
            serve.delete(own_name)


def _application(planned: Deployment, gpus: float) -> Any:
    brief, scales = planned.brief, planned.most > planned.least
    scaling = {
        "min_replicas": planned.least,
        "max_replicas": planned.most,
        "target_ongoing_requests": 0.75 * brief.slots(brief.modalities[0]),
        "look_back_period_s": 15,
        "upscale_delay_s": 5,
    }
    size: dict[str, Any] = {"autoscaling_config": scaling} if scales else {"num_replicas": planned.least}
    deployment: Any = serve.deployment(
        Replica,
        name=f"{brief.modalities[0]}-extractors",
        **size,
        # One drawing, one preview and one check in each lane get past the scans.
        max_ongoing_requests=sum(brief.slots(modality) + 3 for modality in brief.modalities),
        ray_actor_options={"num_cpus": planned.cpus, "num_gpus": gpus},
        health_check_period_s=2,
        health_check_timeout_s=120,
        graceful_shutdown_timeout_s=600 if scales else 2,  # One that is no longer needed finishes its files.
        graceful_shutdown_wait_loop_s=0.2,
        logging_config={"enable_access_log": False, "log_level": "WARNING"},
    )
    return deployment.bind(brief)
