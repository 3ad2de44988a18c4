"""The work of one replica: the extractors of its modalities, and the ensemble that they feed."""

import io
import threading
from contextlib import suppress
from functools import lru_cache, partial
from zipfile import ZipFile

from fakesift.domain.classes import Decision
from fakesift.domain.errors import MediaError, NotFoundError
from fakesift.domain.report import Report
from fakesift.features.jobs import Extracted, Job
from fakesift.features.packing import pack_file, unpack_file
from fakesift.features.perceptual_hash import PerceptualHash, hash_of_scenes
from fakesift.features.workers import Workers
from fakesift.media.credentials import CredentialReader
from fakesift.media.headers import modality_of_file
from fakesift.media.previews import excerpt_of, still_of
from fakesift.media.sources import opened
from fakesift.models.bundle import Bundle, load_bundle
from fakesift.models.reporting import report_with_verdicts
from fakesift.models.sketching import sketch_of
from fakesift.scan import with_provenance_of
from fakesift.store.files import FileStore, bundle_of, features_of, original_of
from fakesift_services.service.orders import NICENESS, Brief, Misrouted, Order, Scanned


class Examiner:
    """It only reads the media store, and never sees the database. So it can die at any moment."""

    def __init__(self, brief: Brief) -> None:
        self._files = FileStore(brief.media_url)
        self._credentials = CredentialReader(brief.trusted_pem)
        self._other_bundle, self._loading = lru_cache(maxsize=2)(self._load), threading.Lock()
        self._root = self._load(brief.root)
        # The store keeps the features, where erasure finds them.
        hire = partial(Workers, [*self._root.extractors, PerceptualHash.current], cache=False, cores=brief.cores)
        self._workers = {modality: hire(niceness=NICENESS[modality]) for modality in brief.modalities}

    def scan(self, order: Order) -> Scanned | Misrouted:
        with self._files.local_path(original_of(order.content_id)) as path:
            try:
                with opened(path) as file:
                    if (modality := modality_of_file(file)) is not order.modality:
                        return Misrouted(modality)
            except MediaError as error:
                return Scanned(
                    Report(path=None, decision=Decision.ERROR, error=str(error), model=order.model).to_dict()
                )
            stored = self._stored(order)
            (extracted,) = [stored] if stored else self._workers[order.modality].run([Job(path)])
            report, verdicts = report_with_verdicts(extracted, None, self._bundle_for(order), order.profile)
            report = with_provenance_of(path, report, extracted, self._credentials)
        if not extracted.facts:
            return Scanned(report.to_dict())
        sketch = None if report.score is None else sketch_of(extracted, verdicts, self._root.classifier).to_bytes()
        return Scanned(report.to_dict(), None if stored else pack_file(extracted), hash_of_scenes(extracted), sketch)

    def draw(self, order: Order) -> bytes:
        """The evidence for an earlier scan, from its stored features, as a ZIP file of PNG pictures."""
        from fakesift.exhibits.dossier import draw_dossier  # Matplotlib is slow to import.

        extracted = unpack_file(self._files.read(features_of(order.content_id, order.root)))
        report, verdicts = report_with_verdicts(extracted, None, self._bundle_for(order), order.profile)
        packed = io.BytesIO()
        with ZipFile(packed, "w") as archive, self._files.local_path(original_of(order.content_id)) as path:
            for name, picture in draw_dossier(path, report, extracted, verdicts) if report.findings else ():
                archive.writestr(name, picture)
        return packed.getvalue()

    def preview(self, order: Order, part: int | None) -> bytes:
        with self._files.local_path(original_of(order.content_id)) as path, opened(path) as file:
            return still_of(file) if part is None else excerpt_of(file, order.modality, part)

    def _stored(self, order: Order) -> Extracted | None:
        with suppress(NotFoundError):
            return unpack_file(self._files.read(features_of(order.content_id, order.root))) if order.rescan else None
        return None

    def _bundle_for(self, order: Order) -> Bundle:
        """A promotion needs no restart: the first order for a new model loads it."""
        if order.model == self._root.version:
            return self._root
        with self._loading:
            return self._other_bundle(order.model, order.root == self._root.version)

    def _load(self, model: str, adapted: bool = False) -> Bundle:
        with self._files.local_path(bundle_of(model)) as path:
            return load_bundle(path, self._root if adapted else None)
