"""The default runner: a process for each core, so that none waits for Python's lock and no file can harm another."""

import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.reduction import send_handle
from typing import Any

from joblib import cpu_count

from fakesift.domain.errors import ClusterError, MediaError
from fakesift.domain.limits import MOST_STALL_S, MOST_WORKING_BYTES
from fakesift.features.extractor import Extractor, ExtractorSpec
from fakesift.features.jobs import Extracted, Job, as_they_finish
from fakesift.features.nursery import call_nursery
from fakesift.media.sources import opened

_TRIES = 3  # A worker may be killed through no fault of its file.


@dataclass(frozen=True)
class Terms:
    """What a worker is hired on."""

    specs: Sequence[ExtractorSpec]
    cache: bool = True
    niceness: int = 0
    most_stall_s: int = MOST_STALL_S
    most_bytes: int = MOST_WORKING_BYTES
    most_kept_bytes: int = 320 * 1024**2  # Between files. Libraries' caches only grow, and a new worker is cheap.


class Workers:
    """Threads may share it. Its processes start as they are needed, and end with it."""

    def __init__(self, specs: Sequence[ExtractorSpec], *, cores: int | None = None, **terms: Any) -> None:
        self._terms, self._cores = Terms(specs, **terms), cores or usable_cores()
        self._on_gpu: dict[str, Extractor] | None = None
        self._places, self._busy = threading.Semaphore(max(2, self._cores)), set[_Worker]()
        self._idle = [self._hire()]  # Now, so that missing weights are told now

    def run(self, jobs: Sequence[Job]) -> Iterator[Extracted]:
        own: set[_Worker] = set()
        stopped = threading.Event()
        with ThreadPoolExecutor(count := max(1, min(self._cores, len(jobs)))) as pool:
            try:
                yield from as_they_finish(pool, partial(self._do, count, own, stopped), jobs, 2 * count)
            finally:
                stopped.set()
                for worker in list(own):
                    worker.kill()

    def _do(self, alongside: int, own: set["_Worker"], stopped: threading.Event, index: int, job: Job) -> Extracted:
        with self._places:
            for _ in range(_TRIES):
                worker = self._free_worker() if not stopped.is_set() else None
                if not worker or stopped.is_set():
                    break
                own.add(worker)
                self._busy.add(worker)
                try:
                    cores = max(1, self._cores // max(alongside, len(self._busy)))
                    extracted = worker.do(job, cores, self._on_gpu or {})
                except MediaError as error:
                    extracted = Extracted(index, str(error))
                except TimeoutError:
                    worker.kill()
                    return Extracted(index, f"decoding it made no progress for {self._terms.most_stall_s} s")
                except (EOFError, ConnectionError):
                    continue
                finally:
                    own.discard(worker)
                    self._busy.discard(worker)
                if not worker.worn_out:
                    self._idle.append(worker)
                return replace(extracted, index=index)
        return Extracted(index, f"decoding it crashed, and was given up after {_TRIES} tries")

    def _free_worker(self) -> "_Worker":
        with suppress(IndexError):
            while not (worker := self._idle.pop()).is_ready():
                pass
            return worker
        return self._hire()

    def _hire(self) -> "_Worker":
        for _ in range(_TRIES):
            with suppress(EOFError, ConnectionError):
                worker = _Worker(self._terms)
                if worker.ask(None) and self._on_gpu is None:
                    from fakesift.features.registry import gpu_extractors  # Only this needs torch here.

                    self._on_gpu = gpu_extractors(self._terms.specs)
                worker.pid = worker.ask({name: one.precision for name, one in (self._on_gpu or {}).items()})
                return worker
        raise ClusterError("The worker processes die as they start. Is there enough memory?")


class _Worker:
    """The other end is in worker.py. It exits when the line closes."""

    def __init__(self, terms: Terms) -> None:
        self._line, self._owner, self._most_stall_s = call_nursery(), os.getpid(), terms.most_stall_s
        self._line.send((terms, dict(os.environ), os.getcwd()))
        self.pid, self.worn_out = 0, False

    def ask(self, message: object) -> Any:
        if message is not None:
            self._line.send(message)
        if isinstance(answer := self._line.recv(), Exception):
            raise answer
        return answer

    def is_ready(self) -> bool:
        """An idle worker says nothing unless it has died. One that came through a fork is the parent's."""
        return self._owner == os.getpid() and not self._line.poll()

    def do(self, job: Job, cores: int, on_gpu: dict[str, Extractor]) -> Extracted:
        if isinstance(job.source, bytes):
            self._line.send((job, cores))
        else:
            with opened(job.source) as file:  # Here, since a path such as /dev/stdin means another file there
                descriptor = os.dup(file.fileno())
            with open(descriptor, "rb"):
                self._line.send((replace(job, source=""), cores))
                send_handle(self._line, descriptor, self.pid)
        while self._line.poll(self._most_stall_s):
            match self.ask(None):
                case Extracted() as extracted:
                    return extracted
                case "worn out":
                    self.worn_out = True
                case (name, part):  # One process holds the GPU, so that all the workers' parts are batched.
                    self._line.send(on_gpu[name].extract(part))
        raise TimeoutError

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)


def usable_cores() -> int:
    """Heeds a container's quota, and OMP_NUM_THREADS as torch does."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return int(min(cpu_count(), int(wanted) if wanted.isdigit() and int(wanted) else cpu_count()))
