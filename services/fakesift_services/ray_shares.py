"""How much of a Ray cluster's cores and GPUs each actor asks for."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

_CORES_AN_ACTOR = (16, 8, 4, 2, 1)  # Its workers share one copy of the networks, so the more the better.
_LEAST_SHARE_USED = 0.85


@dataclass(frozen=True)
class Node:
    cpus: int
    gpus: int = 0


def nodes() -> list[Node]:
    """Those that can work."""
    import ray

    resources = (node["Resources"] for node in ray.nodes() if node["Alive"])
    return [Node(int(one["CPU"]), int(one.get("GPU", 0))) for one in resources if one.get("CPU", 0) >= 1]


def cores_an_actor(cluster: Sequence[Node]) -> tuple[int, int]:
    """And how many such actors fit, with one CPU left for Ray Data itself."""
    *others, largest = sorted(node.cpus for node in cluster)
    free = [*others, largest - 1]
    fitting = {cores: sum(cpus // cores for cpus in free) for cores in _CORES_AN_ACTOR}
    return next(fit for fit in fitting.items() if math.prod(fit) >= _LEAST_SHARE_USED * sum(free))


def gpu_share(cluster: Sequence[Node], cpus_an_actor: float, most_actors: float = math.inf) -> float:
    """So that all the actors that a node has cores for also fit its GPUs. None, unless every node has one."""
    if not cluster or not all(node.gpus for node in cluster):
        return 0
    crowd = max(math.ceil(min(most_actors, node.cpus // cpus_an_actor) / node.gpus) for node in cluster)
    return math.floor(1000 / max(1, crowd)) / 1000


def hide_gpus_not_granted() -> None:
    """In an actor. Ray leaves them all in view of one that asked for none."""
    import ray

    if not ray.get_gpu_ids():
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
