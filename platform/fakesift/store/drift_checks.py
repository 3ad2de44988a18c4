"""Which samples a check for drift compares, and what it found."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from fakesift.domain.classes import Modality
from fakesift.domain.service import Reason
from fakesift.store.audit import record
from fakesift.store.policy import policy_of
from fakesift.store.queue import live_terms
from fakesift.store.samples import Specimen, specimens
from fakesift.store.schema import DriftCheck, Sample, now
from fakesift.store.selections import enqueue

MOST_IN_A_WINDOW = 1000
_EARLIER = timedelta(days=30)
_LEAST_IN_A_DAY = 100  # For a check before the window is full
_MOST_CONSIDERED = 50_000


@dataclass(frozen=True)
class Windows:
    old: list[Specimen]
    new: list[Specimen]


def last_check(session: Session, modality: Modality) -> DriftCheck | None:
    return session.scalar(select(DriftCheck).filter_by(modality=modality).order_by(DriftCheck.id.desc()).limit(1))


def last_drift(session: Session, modality: Modality) -> DriftCheck | None:
    """The last check of the past month that found some."""
    recent = select(DriftCheck).filter_by(modality=modality).where(DriftCheck.created_at > now() - _EARLIER)
    drifted = recent.where(DriftCheck.findings["drifted"].as_boolean())
    return session.scalar(drifted.order_by(DriftCheck.id.desc()).limit(1))


def is_due(session: Session, modality: Modality) -> bool:
    """When the window is full, or after a day with some traffic. The first check needs an old window too."""
    last, window = last_check(session, modality), policy_of(session).drift_window
    windows = 1 if last else 2
    since = select(Sample.created_at).where(Sample.modality == modality, Sample.number > (last.through if last else 0))
    since = since.where(Sample.root == live_terms(session).root)
    times = session.scalars(since.order_by(Sample.number).limit(windows * window)).all()
    return len(times) >= windows * window or (
        len(times) >= windows * _LEAST_IN_A_DAY and times[0] < now() - timedelta(1)
    )


def windows_of(session: Session, modality: Modality) -> Windows:
    """What came since the last check, and an even sample of the month before it. The first check halves the traffic."""
    root, last, own = live_terms(session).root, last_check(session, modality), Sample.modality == modality
    if not last:
        both = specimens(session, root, own, most=2 * MOST_IN_A_WINDOW)
        return Windows(both[: len(both) // 2], both[len(both) // 2 :])
    earlier = select(Sample.number).where(own, Sample.number <= last.through, Sample.root == root)
    earlier = earlier.where(Sample.created_at > last.created_at - _EARLIER)
    numbers = session.scalars(earlier.order_by(Sample.number.desc()).limit(_MOST_CONSIDERED)).all()
    spread = numbers[:: len(numbers) // (MOST_IN_A_WINDOW + 1) + 1]
    return Windows(
        specimens(session, root, Sample.number.in_(spread), most=MOST_IN_A_WINDOW),
        specimens(session, root, own, Sample.number > last.through, most=MOST_IN_A_WINDOW),
    )


def record_check(
    session: Session, modality: Modality, through: int, findings: dict[str, Any], worth_a_label: Sequence[str]
) -> DriftCheck:
    """`worth_a_label` are contents, which go to the front of the review queue."""
    sent = enqueue(session, worth_a_label, Reason.DRIFT)
    check = DriftCheck(
        modality=modality, through=through, findings=findings, sent=sent, armed=bool(findings["drifted"])
    )
    session.add(check)
    session.flush()
    if check.armed:
        record(session, None, "drift.found", check.id, modality=modality, sent=sent)
    return check
