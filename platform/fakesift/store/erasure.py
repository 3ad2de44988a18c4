"""Erasure and retention. Rows go in one transaction, which leaves purges by which the files follow."""

from collections.abc import Callable
from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from fakesift.domain.errors import ConflictError
from fakesift.domain.service import PENDING, AppealStatus
from fakesift.store.audit import record
from fakesift.store.database import Database
from fakesift.store.files import FileStore, folder_of
from fakesift.store.schema import (
    Appeal,
    Content,
    Delivery,
    Item,
    Key,
    Labelling,
    Note,
    Purge,
    Sample,
    Scan,
    Selection,
    Setting,
    now,
)

_RETENTION = "retention"
_AT_ONCE = 100
_SECOND_SWEEP = timedelta(minutes=10)  # For what a worker wrote meanwhile, and died before it could take back


def erase(session: Session, by: Key | None, item: Item) -> bool:
    """Whether its media goes too. That stays for as long as an exact duplicate needs it."""
    if item.held:
        raise ConflictError(f"Item {item.id} is under legal hold, so nothing was erased.")
    content = item.scan.content
    item.scan_number = item.filename = item.external_id = item.uploader_id = item.idempotency_key = item.label = None
    item.team_metadata, item.erased_at = None, now()
    session.execute(delete(Note).where(Note.label_id.in_(select(Labelling.id).filter_by(item_id=item.id))))
    session.execute(delete(Delivery).filter_by(item_id=item.id))
    session.execute(update(Selection).filter_by(item_id=item.id, closed_at=None).values(closed_at=now()))
    appeals = update(Appeal).filter_by(item_id=item.id)
    session.execute(appeals.values(reason=None, answer=None))
    session.execute(appeals.filter_by(status=AppealStatus.OPEN).values(status=AppealStatus.ERASED))
    record(session, by, "item.erased" if by else "item.expired", item.id)

    if session.scalar(select(Item.number).join(Item.scan).where(Scan.content_id == content.id).limit(1)):
        return False
    session.execute(delete(Sample).filter_by(content_id=content.id))
    session.execute(delete(Scan).filter_by(content_id=content.id))
    session.execute(delete(Content).filter_by(id=content.id))
    session.add(Purge(content_id=content.id, sha256=content.sha256, due_at=now()))
    session.add(Purge(content_id=content.id, due_at=now() + _SECOND_SWEEP))
    return True


def run_purges(database: Database, files: FileStore, forget: Callable[[str], None]) -> int:
    """Returns how many. `forget` clears caches of a content hash."""
    with database.reading() as session:
        purges = session.scalars(select(Purge).where(Purge.due_at <= now()).limit(_AT_ONCE)).all()
    for purge in purges:
        files.remove(folder_of(purge.content_id))
        if purge.sha256:
            forget(purge.sha256)
    if purges:
        with database.writing() as session:
            session.execute(delete(Purge).where(Purge.id.in_([purge.id for purge in purges])))
    return len(purges)


def keep_derived(database: Database, files: FileStore, content_id: str, name: str, content: bytes) -> None:
    """Write features or evidence, and take them back if their content was erased while they were being made."""
    files.write(name, content)
    with database.reading() as session:
        if session.get(Content, content_id):
            return
    files.remove(folder_of(content_id))


def retention_days(session: Session) -> int | None:
    setting = session.get(Setting, _RETENTION)
    return setting.value["days"] if setting else None


def set_retention(session: Session, by: Key, days: int | None) -> None:
    session.merge(Setting(name=_RETENTION, value={"days": days}))
    record(session, by, "retention.set", _RETENTION, days=days)


def expire(session: Session) -> int:
    """Erase some of the items that are past retention, and return how many."""
    if not (days := retention_days(session)):
        return 0
    appealed = select(Appeal.item_id).filter_by(status=AppealStatus.OPEN)
    old = select(Item).join(Item.scan).where(Item.created_at < now() - timedelta(days=days))
    old = old.where(~Item.held, Item.id.not_in(appealed), Scan.status.not_in(PENDING))
    for item in (items := session.scalars(old.limit(_AT_ONCE)).all()):
        erase(session, None, item)
    return len(items)
