"""The library's pipeline in Ray Data actors, for large folders and for training."""

import logging
import os
import pickle
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from fakesift.domain.errors import ClusterError
from fakesift.features.extractor import ExtractorSpec
from fakesift.features.jobs import Extracted, Job
from fakesift.features.pipeline import Pipeline
from fakesift_services.ray_runtime import LOCAL, ray_session

JOBS_PER_BLOCK = 16
_RETRIES = 3
_MAX_BLOCKS = 5000  # Each block is one object in Ray's store, made before any work starts.


class RayRunner:
    """Runs once. The files must be at the same absolute paths on every node."""

    def __init__(self, specs: Sequence[ExtractorSpec], *, address: str = LOCAL, cache: bool = True) -> None:
        Pipeline(specs, cache=False)  # Download and check the weights here, where a bar or an error can be seen.
        self._specs, self._address, self._cache = specs, address, cache

    def run(self, jobs: Sequence[Job]) -> Iterator[Extracted]:
        if not jobs:
            return
        os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # Or Ray Data's own actors raise a false alarm.
        # Ray Data hangs unless one whole CPU is left for its own tasks. They do little, so a local Ray gets a spare.
        with ray_session(self._address, cpus=torch.get_num_threads() + 1):
            import ray.data

            logging.getLogger("ray.data").setLevel(logging.CRITICAL)
            warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # No other way to limit retries yet.
            context = ray.data.DataContext.get_current()
            context.enable_progress_bars = context.print_on_execution_start = False
            cpus = int(ray.cluster_resources().get("CPU", 0))
            if cpus < 2:
                raise ClusterError(f"The Ray cluster at {self._address} has {cpus} CPUs; Ray Data needs at least 2.")
            blocks = min(_MAX_BLOCKS, -(-len(jobs) // JOBS_PER_BLOCK))
            actors = min(cpus - 1, blocks)
            rows = [{"index": index, "job": pickle.dumps(_with_absolute_path(job))} for index, job in enumerate(jobs)]
            results = ray.data.from_items(rows, override_num_blocks=blocks).map_batches(
                _Actor,
                fn_constructor_args=(self._specs, self._cache),
                batch_format="pyarrow",
                # A shared cluster may not have all its CPUs free.
                compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=actors, max_size=actors),
                num_cpus=1,
                # Ray Data's default is to retry for ever, which a file that crashes its decoder would never end.
                max_restarts=_RETRIES,
                max_task_retries=_RETRIES,
            )
            try:
                for row in results.iter_rows():
                    yield pickle.loads(row["extracted"])
            except ray.exceptions.RayError as error:
                raise ClusterError(f"Ray could not finish the work: {error}") from error


class _Actor:
    def __init__(self, specs: Sequence[ExtractorSpec], cache: bool) -> None:
        torch.set_num_threads(1)
        self._pipeline = Pipeline(specs, cache=cache)

    def __call__(self, block: Any) -> dict[str, Any]:
        rows = block.to_pylist()
        done = self._pipeline.run([pickle.loads(row["job"]) for row in rows])
        extracted = [pickle.dumps(replace(one, index=rows[one.index]["index"])) for one in done]
        return {"extracted": np.array(extracted, dtype=object)}


def _with_absolute_path(job: Job) -> Job:
    # Not abspath, which would resolve ".." without following links.
    return job if isinstance(job.source, bytes) else replace(job, source=os.path.join(os.getcwd(), job.source))
