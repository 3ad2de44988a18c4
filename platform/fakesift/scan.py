"""File in, report out."""

import os
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from fakesift.domain.classes import Decision, Profile
from fakesift.domain.errors import BundleError, MediaError
from fakesift.domain.files import writable_folder
from fakesift.domain.report import Report
from fakesift.features.jobs import Extracted, Job, RunnerFactory
from fakesift.features.workers import Workers
from fakesift.media.credentials import CredentialReader, read_trust_list
from fakesift.media.sources import Source, opened, walk
from fakesift.models.bundle import load_bundle
from fakesift.models.provenance import with_provenance
from fakesift.models.reporting import report_with_verdicts


class Scanner:
    """Loads a model once, to scan many files. One scanner may be shared by threads.

        report = Scanner().scan("photo.jpg")
        print(report.decision, report.score)

    Making one raises BundleError or WeightsError if the model cannot be used. After that, whatever is wrong with
    a file is told in its report.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        profile: Profile | str = Profile.DEFAULT,
        evidence: str | os.PathLike[str] | None = None,
        trust_list: str | os.PathLike[str] | None = None,
        runner: RunnerFactory = Workers,
    ) -> None:
        """With `evidence`, pictures of each file's findings are written under that folder.

        `trust_list` is a PEM file of the certificates whose Content Credentials are believed.
        """
        self._credentials = CredentialReader(read_trust_list(None if trust_list is None else Path(trust_list)))
        self.bundle, self._profile = load_bundle(model), Profile(profile)
        if self._profile is Profile.CONTINUOUS and not self.bundle.classifier.cuts:
            raise BundleError(
                "The continuous profile needs a model that was trained to find cuts, and this one was not."
            )
        self._evidence = None if evidence is None else writable_folder(Path(evidence))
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
            path = None if isinstance(source, bytes) else os.fspath(source)
            report, verdicts = report_with_verdicts(extracted, path, self.bundle, self._profile)
            if self._evidence and report.findings:
                from fakesift.exhibits.dossier import write_dossier  # Matplotlib is slow to import.

                report = replace(report, evidence=write_dossier(source, report, extracted, verdicts, self._evidence))
            yield with_provenance_of(source, report, extracted, self._credentials)


def with_provenance_of(source: Source, report: Report, extracted: Extracted, reader: CredentialReader) -> Report:
    """Read apart from the features, which are cached, since the trust list may change."""
    if not extracted.facts:
        return report
    try:
        with opened(source) as file:
            return with_provenance(report, reader.read(file), extracted.facts.generator_stamp)
    except MediaError as error:  # It has gone since it was decoded.
        return Report(path=report.path, decision=Decision.ERROR, error=str(error), model=report.model)
