"""Reviewers' labels. The history only grows, and whoever gave a label needs someone else to overturn it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import takewhile

from sqlalchemy import Select, func, select, update
from sqlalchemy.orm import Session

from fakesift.domain.classes import Label
from fakesift.domain.errors import ConflictError
from fakesift.domain.service import UNSURE, WITHDRAWN, Reason
from fakesift.store.audit import record
from fakesift.store.samples import Stage, set_stage
from fakesift.store.schema import Content, Item, Key, Labelling, Note, Pass, Sample, Scan, Selection, now
from fakesift.store.webhooks import announce

UNDO = timedelta(minutes=10)  # For so long, a reviewer may still change their own label.


@dataclass(frozen=True)
class Labelled:
    """One content, with the last label that any of its uploads got. `audit_chance` is None unless it was audited."""

    label_id: int
    label: Label
    group: str
    uploader: str | None
    audit_chance: float | None
    sketch: bytes


def add_label(
    session: Session, by: Key, item: Item, label: str, note: str | None = None, selection: Selection | None = None
) -> Labelling:
    """It answers the item's entries in the queue, but for one that waits for another reviewer's opinion."""
    alike = list(takewhile(lambda one: one.label == item.label, reversed(_standing(session, item))))
    own_and_old = {one.key_id for one in alike} == {by.id} and alike[-1].created_at < now() - UNDO
    if own_and_old and item.label not in (label, UNSURE):
        raise ConflictError(
            "You gave this item its label, so another reviewer must overturn it. Ask for a second opinion."
        )
    last = alike[0] if alike and not selection else None
    if last and (last.key_id, last.label, last.note and last.note.text) == (by.id, label, note or None):
        labelling = last  # The answer to it may have been lost, and a repeat must not count twice.
    else:
        labelling = _append(session, by, item, label, note, selection)
    item.label = label
    barred = select(Pass.selection_id).filter_by(key_id=by.id)
    waiting = update(Selection).filter_by(item_id=item.id, closed_at=None)
    waiting = waiting.where((Selection.reason != Reason.SECOND_OPINION) | Selection.id.not_in(barred))
    session.execute(waiting.values(closed_at=now()))
    set_stage(session, [item.scan.content_id], Stage.TAKEN)
    return labelling


def withdraw_label(session: Session, by: Key, item: Item) -> None:
    """The label before it stands again."""
    _append(session, by, item, WITHDRAWN)
    earlier = standing_label(session, item)
    item.label = earlier.label if earlier else None


def standing_label(session: Session, item: Item) -> Labelling | None:
    return next(reversed(_standing(session, item)), None)


def _standing(session: Session, item: Item) -> list[Labelling]:
    standing: list[Labelling] = []
    for labelling in label_history(session, item):
        standing = standing[:-1] if labelling.label == WITHDRAWN else [*standing, labelling]
    return standing


def label_history(session: Session, item: Item) -> Sequence[Labelling]:
    return session.scalars(select(Labelling).filter_by(item_id=item.id).order_by(Labelling.id)).all()


def last_label_id(session: Session) -> int:
    return session.scalar(select(func.max(Labelling.id))) or 0


def trainable_items() -> Select[Item]:
    """Those with a reviewer's class. Not the unsure, the erased or the quarantined."""
    return select(Item).join(Item.scan).join(Scan.content).where(Item.label.in_(list(Label)), ~Content.quarantined)


def labelled_contents(session: Session, root: str, most: int) -> list[Labelled]:
    """The most recently labelled, oldest first. One that waits for a second opinion is in dispute, and is left out."""
    last = select(func.max(Labelling.id)).where(Labelling.item_id == Item.id, Labelling.label == Item.label)
    disputed = select(Selection.item_id).filter_by(closed_at=None, reason=Reason.SECOND_OPINION)
    label_id = last.scalar_subquery()
    columns = label_id, Item.label, Item.id, Content.group_id, Item.uploader_id, Sample.number
    query = trainable_items().join(Sample).where(Sample.root == root, Item.id.not_in(disputed))
    rows = session.execute(query.with_only_columns(*columns).order_by(label_id)).all()
    audits = select(Selection.item_id, Selection.probability).filter_by(reason=Reason.AUDIT)
    chances = dict(session.execute(audits.where(Selection.closed_at.is_not(None))).all())
    chance_of = {row.number: chances[row.id] for row in rows if row.id in chances}
    latest = sorted({row.number: row for row in rows}.values(), key=lambda row: row[0])[-most:]
    wanted = select(Sample.number, Sample.sketch).where(Sample.number.in_([row.number for row in latest]))
    sketches = dict(session.execute(wanted).all())
    return [
        Labelled(
            row[0], Label(row.label), row.group_id, row.uploader_id, chance_of.get(row.number), sketches[row.number]
        )
        for row in latest
        if row.number in sketches
    ]


def _append(
    session: Session, by: Key, item: Item, label: str, note: str | None = None, selection: Selection | None = None
) -> Labelling:
    key, text = session.get_one(Key, by.id), Note(text=note) if note else None
    labelling = Labelling(item_id=item.id, label=label, key=key, note=text, selection_id=selection and selection.id)
    session.add(labelling)
    record(session, by, "item.labelled", item.id, label=label)
    announce(session, "item.labelled", [item.id])
    return labelling
