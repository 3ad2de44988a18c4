"""File in, report out."""

import os
from collections.abc import Generator, Iterable, Sequence

from fakesift.domain.report import Report
from fakesift.features.jobs import Job, RunnerFactory
from fakesift.features.pipeline import Pipeline
from fakesift.media.sources import Source, walk
from fakesift.models.bundle import load_bundle
from fakesift.models.reporting import report_on


class Scanner:
    """Loads a model once, to scan many files. One scanner may be shared by threads.

        report = Scanner().scan("photo.jpg")
        print(report.decision, report.score)

    Making one raises BundleError or WeightsError if the model cannot be used. After that, whatever is wrong with
    a file is told in its report.
    """

    def __init__(self, model: str | os.PathLike[str] | None = None, *, runner: RunnerFactory = Pipeline) -> None:
        self.bundle = load_bundle(model)
        self._runner = runner(self.bundle.extractors)

    def scan(self, source: Source) -> Report:
        """Scan one file, given by its path or its content."""
        (report,) = self._scan([source])
        return report

    def scan_many(self, paths: Iterable[str | os.PathLike[str]]) -> Generator[Report, None, None]:
        """Scan files and folders on all cores, yielding a report for each file as it finishes."""
        return self._scan(list(walk([paths] if isinstance(paths, str | os.PathLike) else paths)))

    def _scan(self, sources: Sequence[Source]) -> Generator[Report, None, None]:
        for extracted in self._runner.run([Job(source) for source in sources]):
            source = sources[extracted.index]
            yield report_on(extracted, None if isinstance(source, bytes) else os.fspath(source), self.bundle)
