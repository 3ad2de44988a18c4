"""Files in, extractions out: each file is decoded once, and its faults stay its own."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Protocol

import torch
from PIL import Image

from fakesift.domain.classes import Modality
from fakesift.domain.errors import MediaError
from fakesift.domain.report import Skip
from fakesift.features.cache import ExtractionCache
from fakesift.features.extractor import Extraction, Extractor, ExtractorSpec
from fakesift.features.registry import extractor_for
from fakesift.media.pictures import DECODER_VERSION, Picture, decode_picture
from fakesift.media.sources import Source, content_hash, opened

BATCH_SIZE = 4


class View(Protocol):
    """A repeatable change to a picture, made before extraction. `key` tells it from every other."""

    @property
    def key(self) -> str: ...

    def __call__(self, pixels: Image.Image, content_hash: str) -> Image.Image: ...


@dataclass(frozen=True)
class Job:
    """One file, and the views of it to extract. None stands for the picture as it is."""

    source: Source
    views: tuple[View | None, ...] = (None,)


@dataclass
class Features:
    """Of one view. Each extractor is either in `extractions`, by name, or in `skipped`."""

    extractions: dict[str, Extraction] = field(default_factory=dict)
    skipped: list[Skip] = field(default_factory=list)


@dataclass
class Extracted:
    """What became of job number `index`: an error, or features for each of its views."""

    index: int
    error: str | None = None
    modality: Modality | None = None
    width: int | None = None
    height: int | None = None
    has_more_frames: bool = False
    content_hash: str = ""
    views: list[Features] = field(default_factory=list)


class Runner(Protocol):
    """Does jobs somewhere, and yields each result as it is ready."""

    def run(self, jobs: Sequence[Job]) -> Iterator[Extracted]: ...


RunnerFactory = Callable[[Sequence[ExtractorSpec]], Runner]


@dataclass
class _Input:
    original: Picture
    content_hash: str
    view: View | None
    features: Features = field(default_factory=Features)

    @property
    def key(self) -> str:
        return f"{self.content_hash} {DECODER_VERSION} {self.view and self.view.key}"

    @cached_property
    def picture(self) -> Picture:
        if self.view is None:
            return self.original
        pixels = self.view(self.original.pixels, self.content_hash)
        return Picture(pixels, *pixels.size)


class Pipeline:
    """The runner that works in this process. Ray's actors each hold one."""

    def __init__(self, specs: Sequence[ExtractorSpec], *, cache: bool = True) -> None:
        self._extractors = {spec: extractor_for(spec)(spec) for spec in specs}
        self._cache = ExtractionCache() if cache else None

    def run(self, jobs: Sequence[Job]) -> Iterator[Extracted]:
        """Use every core that torch may, and yield results as they finish."""
        cores = torch.get_num_threads()
        workers = min(cores, len(jobs))
        if workers <= 1:
            for index, job in enumerate(jobs):
                yield from self.run_batch({index: job})
            return
        # One thread a batch beats all threads on each batch: decoding overlaps, and no core waits for another.
        size = min(BATCH_SIZE, len(jobs) // workers)
        batches = (dict(enumerate(jobs[start : start + size], start)) for start in range(0, len(jobs), size))
        pool = ThreadPoolExecutor(workers, initializer=_use_threads, initargs=(cores // workers,))
        try:
            running = {pool.submit(self.run_batch, batch) for batch in islice(batches, 2 * workers)}
            while running:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                running |= {pool.submit(self.run_batch, batch) for batch in islice(batches, len(done))}
                for future in done:
                    yield from future.result()
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(cores)  # Threads that start later inherit the last number set.

    def run_batch(self, jobs: Mapping[int, Job]) -> list[Extracted]:
        """Do jobs, given by their numbers, on the calling thread."""
        decoded = [_decode(index, job) for index, job in jobs.items()]
        inputs = [one for _, views in decoded for one in views]
        for spec, extractor in self._extractors.items():
            self._extract(spec, extractor, inputs)
        return [result for result, _ in decoded]

    def _extract(self, spec: ExtractorSpec, extractor: Extractor, inputs: Sequence[_Input]) -> None:
        missing = []
        for one in inputs:
            key = f"{one.key} {spec.name} {spec.version} {spec.weights_sha256} {extractor.precision}"
            if self._cache and (cached := self._cache.get(key)):
                one.features.extractions[spec.name] = cached
            elif reason := one.original.why_unjudgeable or extractor.skip_reason(one.picture):
                one.features.skipped.append(Skip(spec.name, reason))
            else:
                missing.append((key, one))
        extractions = extractor.extract([one.picture for _, one in missing]) if missing else []
        for (key, one), extraction in zip(missing, extractions, strict=True):
            one.features.extractions[spec.name] = extraction
            if self._cache:
                self._cache.put(key, extraction)


def _decode(index: int, job: Job) -> tuple[Extracted, list[_Input]]:
    try:
        with opened(job.source) as file:
            picture = decode_picture(file)
            digest = content_hash(file)
    except MediaError as error:
        return Extracted(index, str(error)), []
    inputs = [_Input(picture, digest, view) for view in job.views]
    views = [one.features for one in inputs]
    size = picture.width, picture.height
    return Extracted(index, None, Modality.IMAGE, *size, picture.has_more_frames, digest, views), inputs


def _use_threads(count: int) -> None:
    torch.get_num_threads()  # A thread's first call into torch resets its number, so make that call first.
    torch.set_num_threads(count)
