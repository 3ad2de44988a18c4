"""Scans as jobs. A worker holds one on a lease, and only the holder of the current lease may finish it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from fakesift.domain.classes import Decision, Modality
from fakesift.domain.errors import ConflictError
from fakesift.domain.report import Report
from fakesift.domain.service import PENDING, Status
from fakesift.store.audit import record
from fakesift.store.duplicates import join_group
from fakesift.store.samples import keep_sample, rescore_sample
from fakesift.store.schema import Item, Key, Scan, Setting, new_id, now
from fakesift.store.tallies import count_uploads
from fakesift.store.webhooks import announce

LEASE = timedelta(seconds=20)
_TERMS = "terms"
MOST_CRASHES = 3
MOST_ATTEMPTS = 10  # Also counts the times that the whole service died, for which a file is seldom to blame


@dataclass(frozen=True)
class Terms:
    """What a report depends on, beside its file and profile. Its features depend only on the model's `root`."""

    model: str
    root: str
    trust: str

    def scan_of(self, session: Session, content_id: str, profile: str) -> Scan | None:
        return session.scalar(
            select(Scan).filter_by(content_id=content_id, profile=profile, model=self.model, trust=self.trust)
        )


def live_terms(session: Session) -> Terms:
    """Every unfinished job has these."""
    if not (setting := session.get(Setting, _TERMS)):
        raise ConflictError("No model is live yet. Start the service once, with 'fakesift up'.")
    return Terms(**setting.value)


def set_terms(session: Session, terms: Terms) -> None:
    session.merge(Setting(name=_TERMS, value=vars(terms)))
    _adopt_pending(session, terms)


def next_waiting(session: Session, modality: Modality) -> Scan | None:
    """The oldest, taking first those for which a caller waits, and rescans last."""
    waiting = select(Scan).filter_by(status=Status.QUEUED, modality=modality)
    return session.scalar(waiting.order_by(Scan.background, Scan.patient, Scan.number).limit(1))


def claim(session: Session, modality: Modality) -> Scan | None:
    if scan := next_waiting(session, modality):
        scan.status, scan.lease, scan.lease_ends_at = Status.RUNNING, new_id(), now() + LEASE
        scan.attempts += 1
    return scan


def renew(session: Session, claims: Collection[Scan]) -> None:
    """Extend these leases, and take back all those whose holders have gone."""
    own = (Scan.status == Status.RUNNING) & Scan.lease.in_([one.lease for one in claims])
    session.execute(update(Scan).where(own).values(lease_ends_at=now() + LEASE))
    for scan in session.scalars(select(Scan).where(Scan.status == Status.RUNNING, Scan.lease_ends_at < now())).all():
        scan.status = Status.QUEUED
        if scan.attempts >= MOST_ATTEMPTS:
            _fail(session, scan, f"the service stopped {scan.attempts} times while scanning this file")


def finish(
    session: Session, claimed: Scan, report: dict[str, Any], perceptual_hash: int | None, sketch: bytes | None = None
) -> None:
    if scan := _still_held(session, claimed):
        _conclude(session, scan, report)
        if sketch:
            keep_sample(session, scan, sketch)
        if scan.status == Status.DONE:
            supersede(session, scan)
        if perceptual_hash is not None:
            join_group(session, scan.content, perceptual_hash, report["duration_s"])


def release(session: Session, claimed: Scan, modality: Modality | None = None) -> None:
    """Back to the queue, or to that of another modality, with nothing held against the file."""
    if scan := _still_held(session, claimed):
        scan.status, scan.modality = Status.QUEUED, modality or scan.modality
        scan.attempts -= 1


def count_crash(session: Session, claimed: Scan, cause: str) -> None:
    if scan := _still_held(session, claimed):
        scan.status = Status.QUEUED
        scan.crashes += 1
        if scan.crashes >= MOST_CRASHES:
            _fail(session, scan, f"the scan of this file was given up after {scan.crashes} tries: {cause}")


def retry(session: Session, by: Key, item: Item) -> None:
    if (scan := item.scan).status != Status.FAILED:
        raise ConflictError(f"Only a failed job can be retried, and this one is {scan.status}.")
    scan.status, scan.attempts, scan.crashes = Status.QUEUED, 0, 0
    scan.report = scan.decision = scan.finished_at = None
    record(session, by, "item.retried", item.id)
    _adopt_pending(session, live_terms(session))


def supersede(session: Session, scan: Scan) -> None:
    """Items with an earlier report on the same file get this one. Webhooks hear of it only if the decision changed."""
    same = select(Item).join(Item.scan).where(Scan.content_id == scan.content_id, Scan.profile == scan.profile)
    for item in session.scalars(same.where(Scan.number != scan.number, Scan.status == Status.DONE)).all():
        if item.scan.decision != scan.decision:
            record(session, None, "scan.changed", item.id, model=scan.model, decision=scan.decision)
            announce(session, "scan.changed", [item.id])
        item.scan = scan
    rescore_sample(session, scan)


def _adopt_pending(session: Session, terms: Terms) -> None:
    """Jobs that wait for an earlier model or trust list get the present one."""
    outdated = Scan.status.in_(PENDING) & ((Scan.model != terms.model) | (Scan.trust != terms.trust))
    for scan in session.scalars(select(Scan).where(outdated)).all():
        if scan.background and not session.scalar(select(Item.id).filter_by(scan_number=scan.number).limit(1)):
            session.delete(scan)  # The new model has rescans of its own.
        elif twin := terms.scan_of(session, scan.content_id, scan.profile):
            moved = update(Item).filter_by(scan_number=scan.number).values(scan_number=twin.number)
            item_ids = session.scalars(moved.returning(Item.id)).all()
            twin.background = False
            if twin.status not in PENDING:
                announce(session, f"scan.{twin.status}", item_ids)
                count_uploads(session, twin, len(item_ids))
            session.delete(scan)
        else:
            scan.model, scan.root, scan.trust, scan.status = terms.model, terms.root, terms.trust, Status.QUEUED


def backlog(session: Session) -> dict[str, tuple[int, datetime]]:
    """For each modality, how many jobs are unfinished and since when."""
    pending = select(Scan.modality, func.count(), func.min(Scan.created_at))
    pending = pending.where(Scan.status.in_(PENDING), ~Scan.background)
    return {modality: (count, since) for modality, count, since in session.execute(pending.group_by(Scan.modality))}


def _still_held(session: Session, claimed: Scan) -> Scan | None:
    return session.scalar(select(Scan).filter_by(number=claimed.number, lease=claimed.lease, status=Status.RUNNING))


def _fail(session: Session, scan: Scan, cause: str) -> None:
    _conclude(session, scan, Report(path=None, decision=Decision.ERROR, error=cause, model=scan.model).to_dict())


def _conclude(session: Session, scan: Scan, report: dict[str, Any]) -> None:
    scan.report, scan.decision, scan.score, scan.finished_at = report, report["decision"], report["score"], now()
    scan.status = Status.FAILED if scan.decision == Decision.ERROR else Status.DONE
    item_ids = session.scalars(select(Item.id).filter_by(scan_number=scan.number)).all()
    announce(session, f"scan.{scan.status}", item_ids)
    count_uploads(session, scan, len(item_ids))
    for item_id in item_ids:
        record(session, None, f"scan.{scan.status}", item_id, model=scan.model, decision=scan.decision)
