"""What is asked of a runner, and what comes back."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from dataclasses import dataclass, field
from itertools import islice
from typing import BinaryIO, Protocol

from fakesift.features.extractor import ExtractorSpec
from fakesift.features.table import FeatureTable
from fakesift.media.parts import Facts, Kind
from fakesift.media.sources import Source


class View(Protocol):
    """A repeatable change to a file, made before extraction. `key` tells it from every other."""

    @property
    def key(self) -> str: ...

    def __call__(self, file: BinaryIO, content_hash: str) -> bytes: ...


@dataclass(frozen=True)
class Job:
    """Extract these kinds of part from a file, or from a view of it."""

    source: Source
    view: View | None = None
    kinds: tuple[Kind, ...] = tuple(Kind)


@dataclass
class Extracted:
    """What became of job number `index`: an error, or facts and a table for each kind of part that it may have."""

    index: int
    error: str | None = None
    content_hash: str = ""
    facts: Facts | None = None
    tables: dict[Kind, FeatureTable] = field(default_factory=dict)


class Runner(Protocol):
    """Does jobs somewhere, and yields each result as it is ready."""

    def run(self, jobs: Sequence[Job]) -> Iterator[Extracted]: ...


RunnerFactory = Callable[[Sequence[ExtractorSpec]], Runner]


def as_they_finish(
    pool: Executor, do: Callable[[int, Job], Extracted], jobs: Sequence[Job], ahead: int
) -> Iterator[Extracted]:
    """Only `ahead` are begun or unread at a time, so memory does not grow with the number of jobs."""
    waiting = enumerate(jobs)
    running = {pool.submit(do, *job) for job in islice(waiting, ahead)}
    while running:
        done, running = wait(running, return_when=FIRST_COMPLETED)
        running |= {pool.submit(do, *job) for job in islice(waiting, len(done))}
        yield from (future.result() for future in done)
