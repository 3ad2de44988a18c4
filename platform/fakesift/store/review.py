"""What people decide about an item beside its label: appeals, legal hold and quarantine."""

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from fakesift.domain.classes import Label
from fakesift.domain.errors import ConflictError
from fakesift.domain.service import AppealStatus
from fakesift.store.audit import record
from fakesift.store.items import visible_to
from fakesift.store.labels import add_label
from fakesift.store.schema import Appeal, Item, Key, now
from fakesift.store.webhooks import announce


def appeals_visible_to(key: Key) -> Select[Appeal]:
    return select(Appeal).where(visible_to(key).where(Item.id == Appeal.item_id).exists())


def open_appeal(session: Session, by: Key, item: Item, reason: str) -> Appeal:
    if session.scalar(select(Appeal).filter_by(item_id=item.id, status=AppealStatus.OPEN)):
        raise ConflictError("This item already has an open appeal.")
    session.add(appeal := Appeal(item_id=item.id, status=AppealStatus.OPEN, reason=reason))
    session.flush()
    record(session, by, "appeal.opened", item.id, appeal=appeal.id)
    return appeal


def decide_appeal(session: Session, by: Key, item: Item, appeal: Appeal, granted: bool, answer: str | None) -> None:
    """Granting one labels its item real."""
    if appeal.status != AppealStatus.OPEN:
        raise ConflictError(f"This appeal is already {appeal.status}.")
    appeal.status = AppealStatus.GRANTED if granted else AppealStatus.DENIED
    appeal.answer, appeal.decided_at = answer, now()
    if granted:
        add_label(session, by, item, Label.REAL)
    record(session, by, f"appeal.{appeal.status}", item.id, appeal=appeal.id)
    announce(session, f"appeal.{appeal.status}", [item.id])


def set_hold(session: Session, by: Key, item: Item, held: bool) -> None:
    item.held = held
    record(session, by, "hold.placed" if held else "hold.lifted", item.id)


def set_quarantine(session: Session, by: Key, item: Item, quarantined: bool) -> None:
    """Of the content, so that its exact duplicates are hidden too, and those still to come."""
    item.scan.content.quarantined = quarantined
    record(session, by, "quarantine.placed" if quarantined else "quarantine.lifted", item.id)
