"""The library's workers in Ray Data actors, for scanning and training on many machines."""

import logging
import os
import pickle
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from fakesift.domain.errors import ClusterError, FakesiftError
from fakesift.features.extractor import ExtractorSpec
from fakesift.features.jobs import Extracted, Job
from fakesift.features.workers import Workers, usable_cores
from fakesift_services.ray_runtime import LOCAL, ray_session
from fakesift_services.ray_shares import cores_an_actor, gpu_share, hide_gpus_not_granted, nodes

_JOBS_A_CORE = 32  # In a block. Cores idle at the end of each.
_RETRIES = 3
_MAX_BLOCKS = 5000  # Each block is one object in Ray's store, made before any work starts.


class RayRunner:
    """Runs once. The files must be at the same absolute paths on every node."""

    def __init__(self, specs: Sequence[ExtractorSpec], *, address: str = LOCAL, cache: bool = True) -> None:
        self._specs, self._address, self._cache = specs, address, cache

    def run(self, jobs: Sequence[Job]) -> Iterator[Extracted]:
        if not jobs:
            return
        os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # Or Ray Data's own actors raise a false alarm.
        # Ray Data hangs unless one whole CPU is left for its own tasks. They do little, so a local Ray gets a spare.
        with ray_session(self._address, cpus=usable_cores() + 1):
            import ray.data

            logging.getLogger("ray.data").setLevel(logging.CRITICAL)
            warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # No other way to limit retries yet.
            context = ray.data.DataContext.get_current()
            context.enable_progress_bars = context.print_on_execution_start = False
            cpus = int(ray.cluster_resources().get("CPU", 0))
            if cpus < 2:
                raise ClusterError(f"The Ray cluster at {self._address} has {cpus} CPUs; Ray Data needs at least 2.")
            cores, room = cores_an_actor(nodes())
            blocks = min(_MAX_BLOCKS, max(min(room, len(jobs)), len(jobs) // (cores * _JOBS_A_CORE)))
            actors = min(room, blocks)
            rows = [{"index": index, "job": pickle.dumps(_with_absolute_path(job))} for index, job in enumerate(jobs)]
            results = ray.data.from_items(rows, override_num_blocks=blocks).map_batches(
                _Actor,
                fn_constructor_args=(self._specs, self._cache, cores),
                batch_format="pyarrow",
                # A shared cluster may not have all its CPUs free.
                compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=actors, max_size=actors),
                num_cpus=cores,
                num_gpus=gpu_share(nodes(), cores),
                # Ray Data's default is to retry for ever, even on a node that can never do the work.
                max_restarts=_RETRIES,
                max_task_retries=_RETRIES,
            )
            try:
                for row in results.iter_rows():
                    if isinstance(extracted := pickle.loads(row["extracted"]), FakesiftError):
                        raise extracted
                    yield extracted
            except ray.exceptions.RayError as error:
                raise ClusterError(f"Ray could not finish the work: {error}") from error


class _Actor:
    """Returns fakesift's own errors, since Ray would wrap them in types of its own if they were raised."""

    def __init__(self, specs: Sequence[ExtractorSpec], cache: bool, cores: int) -> None:
        hide_gpus_not_granted()
        self._workers = lru_cache(partial(Workers, specs, cache=cache, cores=cores))

    def __call__(self, block: Any) -> dict[str, Any]:
        rows = block.to_pylist()
        try:
            done = self._workers().run([pickle.loads(row["job"]) for row in rows])
            extracted = [pickle.dumps(replace(one, index=rows[one.index]["index"])) for one in done]
        except FakesiftError as error:
            extracted = [pickle.dumps(error)]
        return {"extracted": np.array(extracted, dtype=object)}


def _with_absolute_path(job: Job) -> Job:
    # Not abspath, which would resolve ".." without following links.
    return job if isinstance(job.source, bytes) else replace(job, source=os.path.join(os.getcwd(), job.source))
