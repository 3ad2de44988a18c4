"""The library's workers in Ray Data actors, for scanning and training on many machines."""

import logging
import os
import pickle
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from fakesift.domain.errors import ClusterError, FakesiftError, MediaError
from fakesift.features.extractor import ExtractorSpec
from fakesift.features.jobs import Extracted, Job
from fakesift.features.workers import Workers, usable_cores
from fakesift_services.ray_files import FilesOfThisNode
from fakesift_services.ray_runtime import LOCAL, ray_session
from fakesift_services.ray_shares import cores_an_actor, gpu_share, hide_gpus_not_granted, nodes

_JOBS_A_CORE = 32  # In a block. Cores idle at the end of each.
_TRIES = 5
_MAX_BLOCKS = 5000  # Each block is one object in Ray's store, made before any work starts.


class RayRunner:
    """Runs once. The files need only be on this machine."""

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
            waiting, files = dict(enumerate(jobs)), FilesOfThisNode(lend=self._address != LOCAL)
            for tries_left in reversed(range(_TRIES)):
                try:
                    for extracted in self._spread(waiting, files):
                        if waiting.pop(extracted.index, None):
                            yield extracted
                    return
                except ray.exceptions.RayError as error:
                    if not tries_left:
                        raise ClusterError(f"Ray could not finish the work: {error}") from error

    def _spread(self, jobs: dict[int, Job], files: FilesOfThisNode) -> Iterator[Extracted]:
        """Over the nodes that there are now."""
        import ray.data

        if (cpus := sum(node.cpus for node in nodes())) < 2:
            raise ClusterError(f"The Ray cluster at {self._address} has {cpus} CPUs; Ray Data needs at least 2.")
        cores, room = cores_an_actor(nodes())
        blocks = min(_MAX_BLOCKS, max(min(4 * room, -(-len(jobs) // cores)), len(jobs) // (cores * _JOBS_A_CORE)))
        actors = min(room, blocks)
        rows = [{"index": index, "job": pickle.dumps(_with_absolute_path(job))} for index, job in jobs.items()]
        results = ray.data.from_items(rows, override_num_blocks=blocks).map_batches(
            _Actor,
            fn_constructor_args=(self._specs, self._cache, cores, files),
            batch_format="pyarrow",
            # A shared cluster may not have all its CPUs free.
            compute=ray.data.ActorPoolStrategy(
                min_size=1, initial_size=actors, max_size=actors, max_tasks_in_flight_per_actor=2
            ),
            num_cpus=cores,
            num_gpus=gpu_share(nodes(), cores),
            # Ray Data's default is to wait for ever for a lost node's place.
            max_restarts=0,
            max_task_retries=0,
        )
        for row in results.iter_rows():
            if isinstance(extracted := pickle.loads(row["extracted"]), FakesiftError):
                raise extracted
            yield extracted


class _Actor:
    """Returns fakesift's own errors, since Ray would wrap them in types of its own if they were raised."""

    def __init__(self, specs: Sequence[ExtractorSpec], cache: bool, cores: int, files: FilesOfThisNode) -> None:
        hide_gpus_not_granted()
        self._workers = lru_cache(partial(Workers, specs, cache=cache, cores=cores))
        self._cores, self._files = cores, files

    def __call__(self, block: Any) -> dict[str, Any]:
        try:
            with ThreadPoolExecutor(2 * self._cores) as pool:  # Half of them fetch while the others' files are scanned.
                extracted = list(pool.map(partial(self._do, self._workers()), block.to_pylist()))
        except FakesiftError as error:
            extracted = [pickle.dumps(error)]
        return {"extracted": np.array(extracted, dtype=object)}

    def _do(self, workers: Workers, row: dict[str, Any]) -> bytes:
        job = pickle.loads(row["job"])
        try:
            with self._files.fetched(job.source) as source:
                (extracted,) = workers.run([replace(job, source=source)])
        except MediaError as error:
            extracted = Extracted(0, str(error))
        return pickle.dumps(replace(extracted, index=row["index"]))


def _with_absolute_path(job: Job) -> Job:
    # Not abspath, which would resolve ".." without following links.
    return job if isinstance(job.source, bytes) else replace(job, source=os.path.join(os.getcwd(), job.source))
