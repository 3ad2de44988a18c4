"""Accepting an upload: its file and its job are both kept, or neither is."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, BinaryIO

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from fakesift.domain.classes import Modality, Profile
from fakesift.domain.errors import ConflictError, OverloadError, StoreError
from fakesift.domain.service import PENDING, Status
from fakesift.store.audit import record
from fakesift.store.database import Database
from fakesift.store.files import FileStore, original_of
from fakesift.store.queue import live_terms
from fakesift.store.schema import Content, Item, Key, Purge, Scan, new_id, now
from fakesift.store.tallies import count_uploads
from fakesift.store.webhooks import announce

_LONGEST_WRITE = timedelta(hours=1)
_RETRY_AFTER_S = 10


@dataclass(frozen=True, kw_only=True)
class Upload:
    file: BinaryIO
    sha256: str
    size_bytes: int
    mime_type: str | None
    modality: Modality
    profile: Profile = Profile.DEFAULT
    patient: bool = True
    filename: str | None = None
    external_id: str | None = None
    uploader_id: str | None = None
    metadata: dict[str, Any] | None = None
    idempotency_key: str | None = None


@dataclass(frozen=True)
class Intake:
    database: Database
    files: FileStore
    most_waiting: int  # Of each modality

    def accept(self, upload: Upload, by: Key) -> Item:
        with self.database.writing() as session:
            if item := self._without_writing(session, upload, by):
                return item
            self._require_room(session, upload)
            self.files.require_room(upload.size_bytes)
            # Should anything stop us from here on, this has the file removed.
            session.add(purge := Purge(content_id=new_id(), due_at=now() + _LONGEST_WRITE))
        self.files.write(original_of(purge.content_id), upload.file)
        with self.database.writing() as session:
            if purge.due_at < now() + timedelta(minutes=1):
                raise StoreError("The media store took too long to write the file.")
            purge = session.get_one(Purge, purge.id)
            if item := self._without_writing(session, upload, by):  # The same file has arrived meanwhile.
                purge.due_at = now()
                return item
            session.delete(purge)
            content = Content(
                id=purge.content_id, sha256=upload.sha256, size_bytes=upload.size_bytes, mime_type=upload.mime_type
            )
            return self._add_item(session, upload, by, self._new_scan(session, content, upload))

    def _without_writing(self, session: Session, upload: Upload, by: Key) -> Item | None:
        repeated = select(Item).filter_by(key_id=by.id, idempotency_key=upload.idempotency_key)
        if upload.idempotency_key and (item := session.scalar(repeated)):
            earlier = item.scan.content.sha256, item.scan.profile, item.external_id, item.uploader_id
            if earlier != (upload.sha256, upload.profile, upload.external_id, upload.uploader_id):
                raise ConflictError("This idempotency key was used with another file, profile or id.")
            return item
        if not (content := session.scalar(select(Content).filter_by(sha256=upload.sha256))):
            return None
        if not (scan := live_terms(session).scan_of(session, content.id, upload.profile)):
            self._require_room(session, upload)
            scan = self._new_scan(session, content, upload)
        scan.patient, scan.background = scan.patient and upload.patient, False
        return self._add_item(session, upload, by, scan)

    def _require_room(self, session: Session, upload: Upload) -> None:
        waiting = select(func.count()).where(Scan.status == Status.QUEUED, Scan.modality == upload.modality)
        waiting = waiting.where(~Scan.background)
        if (count := session.execute(waiting).scalar_one()) >= self.most_waiting:
            raise OverloadError(f"The queue is full: {count} {upload.modality} jobs are waiting.", _RETRY_AFTER_S)

    def _new_scan(self, session: Session, content: Content, upload: Upload) -> Scan:
        return Scan(
            content=content,
            **vars(live_terms(session)),
            profile=upload.profile,
            modality=upload.modality,
            status=Status.QUEUED,
            patient=upload.patient,
        )

    def _add_item(self, session: Session, upload: Upload, by: Key, scan: Scan) -> Item:
        item = Item(
            key_id=by.id,
            scan=scan,
            filename=upload.filename,
            external_id=upload.external_id,
            uploader_id=upload.uploader_id,
            team_metadata=upload.metadata,
            idempotency_key=upload.idempotency_key,
        )
        session.add(item)
        session.flush()
        record(session, by, "item.submitted", item.id)
        if scan.status not in PENDING:
            announce(session, f"scan.{scan.status}", [item.id])
            count_uploads(session, scan, 1)
        return item
