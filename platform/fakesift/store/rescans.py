"""Judging recent items again after the live model has changed, a few at a time and behind all other work."""

from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from fakesift.domain.service import PENDING, Status
from fakesift.store.policy import policy_of
from fakesift.store.queue import live_terms, supersede
from fakesift.store.schema import Item, Scan, Setting, now

_NAME = "rescans"
_AT_ONCE = 200


def start_rescans(session: Session) -> None:
    since, last = now() - timedelta(policy_of(session).rescan_days), session.scalar(select(func.max(Item.number)))
    session.merge(Setting(name=_NAME, value={"since": since.isoformat(), "next": last or 0}))


def is_rescanning(session: Session) -> bool:
    return bool(_unfinished(session) or session.get(Setting, _NAME))


def continue_rescans(session: Session) -> bool:
    """Queue the next few, newest first. Returns whether there were any.

    Labelled items of any age are among them if their features are another bundle's, since retraining needs them.
    """
    if not (place := session.get(Setting, _NAME)) or _unfinished(session) >= _AT_ONCE:
        return False
    terms, recent = live_terms(session), Item.created_at >= datetime.fromisoformat(place.value["since"])
    due = select(Item).join(Item.scan).where(Item.number <= place.value["next"], Scan.model != terms.model)
    due = due.where(
        Scan.status.not_in([*PENDING, Status.FAILED]), recent | (Item.label.is_not(None) & (Scan.root != terms.root))
    )
    if not (items := session.scalars(due.order_by(Item.number.desc()).limit(_AT_ONCE)).all()):
        session.delete(place)
        return False
    place.value = place.value | {"next": items[-1].number - 1}
    for old in {item.scan for item in items}:
        if not (known := terms.scan_of(session, old.content_id, old.profile)):
            same = {"content": old.content, "profile": old.profile, "modality": old.modality}
            session.add(Scan(**same, **vars(terms), status=Status.QUEUED, patient=True, background=True))
        elif known.status == Status.DONE and old.root == terms.root:
            supersede(session, known)
        elif known.status == Status.DONE:  # Its sample was made for the other bundle since.
            known.status, known.background, known.attempts = Status.QUEUED, True, 0
    return True


def _unfinished(session: Session) -> int:
    return session.execute(select(func.count()).where(Scan.status.in_(PENDING), Scan.background)).scalar_one()
