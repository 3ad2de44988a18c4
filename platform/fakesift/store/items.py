"""Finding items. Every query starts from what the caller may see."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Select, or_, select
from sqlalchemy.orm import Session, contains_eager

from fakesift.domain.classes import Decision, Modality
from fakesift.domain.errors import NotFoundError
from fakesift.domain.service import Role, Status
from fakesift.store.paging import newest_first
from fakesift.store.schema import Content, Item, Key, Scan

UNLABELLED = "none"


@dataclass(frozen=True, kw_only=True)
class ItemFilter:
    id: Sequence[str] | None = None
    search: str | None = None
    status: Status | None = None
    decision: Decision | None = None
    modality: Modality | None = None
    reviewer_label: str | None = None
    least_score: float | None = None
    external_id: str | None = None
    uploader_id: str | None = None
    group: str | None = None
    sha256: str | None = None
    held: bool | None = None
    since: datetime | None = None
    until: datetime | None = None
    quarantined: bool = False


def visible_to(key: Key) -> Select[Item]:
    """No erased item, since it has no scan to join."""
    query = select(Item).join(Item.scan).join(Scan.content)
    if key.role == Role.SUBMITTER:
        query = query.where(Item.key_id == key.id)
    return query if key.role == Role.ADMIN else query.where(~Content.quarantined)


def find_item(session: Session, key: Key, item_id: str) -> Item:
    if not (item := session.scalar(_loaded(visible_to(key)).where(Item.id == item_id))):
        raise NotFoundError("No item that this key may see has that id. It may have been erased or quarantined.")
    return item


def find_job(session: Session, key: Key, item_id: str) -> Item:
    """Quarantine does not hide a job from its own key, whose upload path is waiting for the answer."""
    own = select(Item).filter_by(id=item_id, key_id=key.id, erased_at=None)
    return session.scalar(own) or find_item(session, key, item_id)


def list_items(
    session: Session, key: Key, wanted: ItemFilter, after_id: str | None, limit: int
) -> tuple[Sequence[Item], bool]:
    equal = (
        (Scan.status, wanted.status),
        (Scan.decision, wanted.decision),
        (Scan.modality, wanted.modality),
        (Item.external_id, wanted.external_id),
        (Item.uploader_id, wanted.uploader_id),
        (Item.held, wanted.held),
        (Content.group_id, wanted.group),
        (Content.sha256, wanted.sha256),
        (Content.quarantined, wanted.quarantined),
    )
    query = _loaded(visible_to(key)).where(*(column == value for column, value in equal if value is not None))
    if wanted.quarantined:  # They are few, so start from them.
        hidden = select(Scan.number).where(
            Scan.content_id.in_(select(Content.id).filter_by(quarantined=True).correlate(None))
        )
        query = query.where(Item.scan_number.in_(hidden.correlate(None)))
    if wanted.id:
        query = query.where(Item.id.in_(wanted.id))
    if text := wanted.search:
        exact = (column == text for column in (Item.id, Item.external_id, Item.uploader_id))
        hashed = select(Scan.number).join(Scan.content).where(Content.sha256 == text).correlate(None)
        query = query.where(or_(*exact, Item.scan_number.in_(hashed), Item.filename.icontains(text, autoescape=True)))
    if label := wanted.reviewer_label:
        query = query.where(Item.label == (None if label == UNLABELLED else label))
    if wanted.least_score is not None:
        query = query.where(Scan.score >= wanted.least_score)
    if wanted.since:
        query = query.where(Item.created_at >= wanted.since)
    if wanted.until:
        query = query.where(Item.created_at < wanted.until)
    before = session.scalar(select(Item.number).filter_by(id=after_id)) if after_id else None
    if after_id and before is None:
        raise NotFoundError("`after` is not the `next` of an earlier page.")
    return newest_first(session, query, Item.number, before, limit)


def exact_duplicates(session: Session, item: Item) -> Sequence[Item]:
    """The item among them."""
    return session.scalars(select(Item).join(Item.scan).where(Scan.content_id == item.scan.content_id)).all()


def _loaded(query: Select[Item]) -> Select[Item]:
    return query.options(contains_eager(Item.scan).contains_eager(Scan.content))
