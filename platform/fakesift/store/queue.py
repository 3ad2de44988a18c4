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
from fakesift.store.schema import Item, Key, Scan, new_id, now
from fakesift.store.webhooks import announce

LEASE = timedelta(seconds=20)
MOST_CRASHES = 3
MOST_ATTEMPTS = 10  # Also counts the times that the whole service died, for which a file is seldom to blame


@dataclass(frozen=True)
class Terms:
    """What a report depends on, beside its file and profile."""

    model: str
    trust: str

    def scan_of(self, session: Session, content_id: str, profile: str) -> Scan | None:
        return session.scalar(select(Scan).filter_by(content_id=content_id, profile=profile, **vars(self)))


def next_waiting(session: Session, terms: Terms, modality: Modality) -> Scan | None:
    """The oldest, taking first those for which a caller waits."""
    waiting = select(Scan).filter_by(status=Status.QUEUED, modality=modality, **vars(terms))
    return session.scalar(waiting.order_by(Scan.patient, Scan.number).limit(1))


def claim(session: Session, terms: Terms, modality: Modality) -> Scan | None:
    if scan := next_waiting(session, terms, modality):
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


def finish(session: Session, claimed: Scan, report: dict[str, Any], perceptual_hash: int | None) -> None:
    if scan := _still_held(session, claimed):
        _conclude(session, scan, report)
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


def retry(session: Session, by: Key, item: Item, terms: Terms) -> None:
    if (scan := item.scan).status != Status.FAILED:
        raise ConflictError(f"Only a failed job can be retried, and this one is {scan.status}.")
    scan.status, scan.attempts, scan.crashes = Status.QUEUED, 0, 0
    scan.report = scan.decision = scan.finished_at = None
    record(session, by, "item.retried", item.id)
    adopt_pending(session, terms)


def adopt_pending(session: Session, terms: Terms) -> None:
    """Jobs that wait for an earlier model or trust list get the present one."""
    outdated = Scan.status.in_(PENDING) & ((Scan.model != terms.model) | (Scan.trust != terms.trust))
    for scan in session.scalars(select(Scan).where(outdated)).all():
        if twin := terms.scan_of(session, scan.content_id, scan.profile):
            moved = update(Item).filter_by(scan_number=scan.number).values(scan_number=twin.number)
            item_ids = session.scalars(moved.returning(Item.id)).all()
            announce(session, f"scan.{twin.status}", [] if twin.status in PENDING else item_ids)
            session.delete(scan)
        else:
            scan.model, scan.trust, scan.status = terms.model, terms.trust, Status.QUEUED


def backlog(session: Session) -> dict[str, tuple[int, datetime]]:
    """For each modality, how many jobs are unfinished and since when."""
    pending = select(Scan.modality, func.count(), func.min(Scan.created_at)).where(Scan.status.in_(PENDING))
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
    for item_id in item_ids:
        record(session, None, f"scan.{scan.status}", item_id, model=scan.model, decision=scan.decision)
