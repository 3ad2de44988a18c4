"""Daily counts of uploads. They hold no ids, so they outlast erasure."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from fakesift.store.schema import Scan, Tally, now


def count_uploads(session: Session, scan: Scan, uploads: int) -> None:
    key = {"day": now().date(), "modality": scan.modality, "decision": scan.decision}
    if tally := session.get(Tally, key):
        tally.uploads += uploads
    elif uploads:
        session.add(Tally(**key, uploads=uploads))


def tallies_of(session: Session, days: int) -> Sequence[Tally]:
    """Today's among them."""
    return session.scalars(select(Tally).where(Tally.day > now().date() - timedelta(days)).order_by(Tally.day)).all()
