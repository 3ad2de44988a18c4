"""What runs in the nursery's process, and in each worker that it forks."""

import gc
import os
import signal
import socket
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from typing import Any, NoReturn

import torch

from fakesift.domain.errors import FakesiftError
from fakesift.features.cores import use_threads
from fakesift.features.extractor import Extraction
from fakesift.features.hardware import keep_off_the_gpu
from fakesift.features.heap import give_back_memory, held_bytes, keep_freed_memory, limit_memory
from fakesift.features.jobs import Extracted
from fakesift.features.pipeline import Pipeline
from fakesift.features.workers import Terms

_HEARTBEAT_S = 0.5
_IDLE_S = 2
# oneDNN and torch each keep what they have prepared for the last 1,024 shapes, which takes hundreds of megabytes.
_FEWER_SHAPES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "192", "LRU_CACHE_CAPACITY": "192"}


def nurse() -> NoReturn:
    """Until the process that started this one ends, when every worker ends too."""
    warnings.filterwarnings("ignore", module="PIL")  # Of odd metadata, without naming the file
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # Or a download's progress bar could stop this background group.
    keep_off_the_gpu()
    calls, hiring = socket.socket(fileno=0), _Hiring()
    try:
        while descriptors := socket.recv_fds(calls, 1, 1)[1]:
            with Connection(descriptors[0]) as line, suppress(EOFError, ConnectionError):
                try:
                    # OpenMP does not survive a fork from a thread that has used it.
                    with ThreadPoolExecutor(1) as elsewhere:
                        worker = elsewhere.submit(hiring.worker, line).result()
                except (FakesiftError, OSError) as error:
                    line.send(error)
                    continue
                give_back_memory()
                gc.freeze()  # Or each collection would copy the pages that the workers share.
                if not os.fork():
                    try:
                        calls.close()
                        worker.work()
                    finally:
                        os._exit(0)
    except ConnectionError:
        pass
    os.killpg(0, signal.SIGKILL)
    raise SystemExit


class _Hiring:
    """Keeps the last pipeline, since the next worker nearly always needs the same."""

    def __init__(self) -> None:
        self._last: tuple[object, _Worker] | None = None

    def worker(self, line: Connection) -> "_Worker":
        terms, environment, folder = line.recv()
        os.environ.clear()
        os.environ.update(_FEWER_SHAPES | environment)
        os.chdir(folder)
        line.send(torch.cuda.device_count())  # Counting does not start CUDA, which would not survive a fork either.
        asked = (terms, line.recv(), environment, folder)
        if not self._last or self._last[0] != asked:
            self._last = asked, _Worker(terms, asked[1])
        self._last[1].line = line
        return self._last[1]


class _Worker:
    line: Connection

    def __init__(self, terms: Terms, on_gpu: dict[str, str]) -> None:
        self._terms, self._speaking, self._last_heard_s = terms, threading.Lock(), 0.0
        lent: Any = {name: _OnGpu(name, precision, self) for name, precision in on_gpu.items()}
        self._pipeline = Pipeline(terms.specs, cache=terms.cache, given=lent, on_part=self._beat)

    def work(self) -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.nice(self._terms.niceness)
        keep_freed_memory()
        limit_memory(self._terms.most_bytes)
        fullest = held_bytes() + self._terms.most_kept_bytes
        self.line.send(os.getpid())
        while True:
            if not self.line.poll(_IDLE_S):
                give_back_memory()
            job, cores = self.line.recv()
            use_threads(cores)
            descriptor = None if isinstance(job.source, bytes) else recv_handle(self.line)
            job = job if descriptor is None else replace(job, source=f"/dev/fd/{descriptor}")
            answer: Extracted | FakesiftError
            try:
                (answer,) = self._pipeline.run([job])
            except FakesiftError as error:
                answer = error
            except Exception as error:  # Each library has its own way to run out of memory.
                starved = isinstance(error, MemoryError) or "memory" in str(error).lower()
                limit = f"it needs more memory than the limit of {self._terms.most_bytes / 1024**3:g} GiB"
                answer = Extracted(0, limit if starved else f"analysing it failed: {error!r:.300}")
            if descriptor is not None:
                os.close(descriptor)
            gc.collect()  # PyAV's objects lie in cycles, and hold threads and frames.
            gc.freeze()  # Or every file would pay to search what the first ones imported.
            if held_bytes() > fullest:
                give_back_memory()
                if held_bytes() > fullest:
                    self.line.send("worn out")
            self.line.send(answer)

    def ask(self, name: str, part: object) -> Extraction:
        with self._speaking:
            self.line.send((name, part))
            extraction: Extraction = self.line.recv()
            return extraction

    def _beat(self) -> None:
        if time.monotonic() - self._last_heard_s > _HEARTBEAT_S:
            with self._speaking:
                self._last_heard_s = time.monotonic()
                self.line.send("working")


class _OnGpu:
    """Stands for an extractor that is in the caller's process."""

    def __init__(self, name: str, precision: str, worker: _Worker) -> None:
        self._name, self.precision, self._worker = name, precision, worker

    def extract(self, part: object) -> Extraction:
        return self._worker.ask(self._name, part)
