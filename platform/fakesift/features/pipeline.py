"""Files in, features out: each file is decoded once, and its faults stay its own."""

import io
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import BinaryIO

import torch

from fakesift.domain.errors import MediaError
from fakesift.features.cache import FeatureCache
from fakesift.features.cores import sharing_cores, use_threads
from fakesift.features.extractor import Extractor, ExtractorSpec
from fakesift.features.jobs import Extracted, Job, as_they_finish
from fakesift.features.registry import extractor_for
from fakesift.features.table import FeatureTable
from fakesift.media.headers import modality_of_file
from fakesift.media.parts import Facts, Kind, Part
from fakesift.media.reading import KINDS_OF, READER_VERSION, reading
from fakesift.media.sources import content_hash, opened

_SLOW_TO_HASH_BYTES = 100 * 1024**2


class Pipeline:
    """The runner that works on this process's threads. Each of `Workers` holds one.

    Extractors that are `given`, by name, are not made here. `on_part` is told of each part that is done.
    """

    def __init__(
        self,
        specs: Sequence[ExtractorSpec],
        *,
        cache: bool = True,
        given: Mapping[str, Extractor] | None = None,
        on_part: Callable[[], None] = lambda: None,
    ) -> None:
        self._extractors: dict[Kind, dict[ExtractorSpec, Extractor]] = {}
        for spec in specs:
            made = extractor_for(spec)
            self._extractors.setdefault(made.kind, {})[spec] = (given or {}).get(spec.name) or made(spec)
        self._cache, self._on_part = FeatureCache() if cache else None, on_part

    def run(self, jobs: Sequence[Job]) -> Iterator[Extracted]:
        """Use every core that torch may, and yield results as they finish."""
        threads = min(torch.get_num_threads(), len(jobs))
        if threads <= 1:
            yield from map(self._do, range(len(jobs)), jobs)
            return
        with sharing_cores(threads) as pool:
            yield from as_they_finish(pool, self._do, jobs, 2 * threads)

    def cache_key(self, digest: str, job: Job, kind: Kind) -> str:
        made_by = (
            f"{spec.name}-{spec.version}-{spec.weights_sha256}-{extractor.precision}"
            for spec, extractor in self._extractors[kind].items()
        )
        return " ".join([digest, str(READER_VERSION), job.view.key if job.view else "-", *made_by])

    def _do(self, index: int, job: Job) -> Extracted:
        try:
            with opened(job.source) as file:
                if file.seek(0, io.SEEK_END) > _SLOW_TO_HASH_BYTES:
                    modality_of_file(file)  # Refuses from the header what would otherwise be read whole first.
                digest = content_hash(file)
                entries = self._entries(file, digest, job)
        except MediaError as error:
            return Extracted(index, str(error))
        facts = replace(next(iter(entries.values()))[0], absent={}, lost={})
        for kind, (known, _) in entries.items():  # Each entry is right only about its own kind.
            facts.absent |= {kind: known.absent[kind]} if kind in known.absent else {}
            facts.lost |= {kind: known.lost[kind]} if kind in known.lost else {}
        tables = {kind: table for kind, (_, table) in entries.items() if kind in KINDS_OF[facts.modality]}
        return Extracted(index, None, digest, facts, tables)

    def _entries(self, file: BinaryIO, digest: str, job: Job) -> dict[Kind, tuple[Facts, FeatureTable]]:
        keys = {kind: self.cache_key(digest, job, kind) for kind in self._extractors if kind in job.kinds}
        cached = {kind: entry for kind, key in keys.items() if self._cache and (entry := self._cache.get(key))}
        modality = next((facts.modality for facts, _ in cached.values()), None)
        missing = [kind for kind in keys if kind not in cached and (not modality or kind in KINDS_OF[modality])]
        if cached and not missing:
            return cached
        facts, tables = self._extract(io.BytesIO(job.view(file, digest)) if job.view else file, missing)
        for kind in missing:
            if self._cache and kind in KINDS_OF[facts.modality]:
                self._cache.put(keys[kind], facts, tables[kind])
        return cached | {kind: (facts, tables[kind]) for kind in missing}

    def _extract(self, file: BinaryIO, kinds: Collection[Kind]) -> tuple[Facts, dict[Kind, FeatureTable]]:
        cores = torch.get_num_threads()
        rows = defaultdict(list)
        with reading(file, kinds, cores) as (facts, parts):
            wanted = (part for part in parts if part.kind in kinds)
            # No part is split among threads: sums in another order would round otherwise, and the score would change.
            for kind, row in self._rows_alongside(wanted, cores) if cores > 1 else map(self._row, wanted):
                rows[kind].append(row)
                self._on_part()
        return facts, {kind: FeatureTable.joined(rows[kind]) for kind in kinds}

    def _row(self, part: Part) -> tuple[Kind, FeatureTable]:
        extractions = {spec.name: extractor.extract(part) for spec, extractor in self._extractors[part.kind].items()}
        return part.kind, FeatureTable.of_part(part.place, extractions)

    def _rows_alongside(self, parts: Iterator[Part], cores: int) -> Iterator[tuple[Kind, FeatureTable]]:
        """Extract on other threads while this one decodes, and is never more than a few parts ahead."""
        running: deque[Future[tuple[Kind, FeatureTable]]] = deque()
        with sharing_cores(cores) as pool:
            use_threads(1)
            for part in parts:
                running.append(pool.submit(self._row, part))
                if len(running) > 4 * cores:
                    yield running.popleft().result()
            yield from (future.result() for future in running)
