"""Working through the review queue. An entry is one reviewer's until it is answered or the claim runs out."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Select, case, func, select, update
from sqlalchemy.orm import Session

from fakesift.domain.errors import ConflictError, NotFoundError
from fakesift.domain.service import UNSURE, Reason
from fakesift.store.labels import UNDO, add_label, standing_label, withdraw_label
from fakesift.store.policy import policy_of
from fakesift.store.samples import Stage, set_stage
from fakesift.store.schema import Content, Item, Key, Labelling, Pass, Scan, Selection, now
from fakesift.store.selections import ask_second_opinion

MOST_DUPLICATES = 500  # That one decision covers
_URGENCY = case({Reason.SECOND_OPINION: 0, Reason.DRIFT: 1}, value=Selection.reason, else_=2)
# Audits come in random order, so that those which a busy team answers are a fair sample of those drawn.
_ORDER = case((Selection.reason == Reason.AUDIT, func.random()), else_=Selection.id)


def open_entries() -> Select[Selection]:
    joined = select(Selection).join(Selection.item).join(Item.scan).join(Scan.content)
    return joined.where(Selection.closed_at.is_(None), ~Content.quarantined)


def available_to(key: Key) -> Select[Selection]:
    passed = select(Pass).where(Pass.selection_id == Selection.id, Pass.key_id == key.id)
    unclaimed = Selection.claim_ends_at.is_(None) | (Selection.claim_ends_at < now())
    return open_entries().where(unclaimed, ~passed.exists())


def count_by_reason(session: Session, entries: Select[Selection]) -> Counter[str]:
    counts = entries.with_only_columns(Selection.reason, func.count()).group_by(Selection.reason)
    return Counter(dict(session.execute(counts).all()))


def answered_today(session: Session) -> Counter[str]:
    """By reason, since midnight in UTC."""
    midnight = datetime.combine(now().date(), datetime.min.time())
    return count_by_reason(session, select(Selection).where(Selection.closed_at >= midnight, Selection.answered))


def room_today(session: Session) -> int:
    claimed = count_by_reason(session, open_entries().where(Selection.claim_ends_at >= now()))
    return policy_of(session).daily_capacity - (answered_today(session) + claimed).total()


def claim_of(session: Session, key: Key) -> Selection | None:
    return session.scalar(open_entries().where(Selection.claimed_by == key.id).limit(1))


def claim_next(session: Session, key: Key) -> Selection | None:
    """The entry that this reviewer already has, or else the next, with audits mixed in at their share."""
    policy = policy_of(session)
    if not (entry := claim_of(session, key)) and room_today(session) > 0:
        done = answered_today(session)
        audit_due = done[Reason.AUDIT] + 1 <= policy.audit_share * (done.total() + 1)
        out_of_turn = (Selection.reason == Reason.AUDIT) != audit_due
        entry = session.scalar(available_to(key).order_by(out_of_turn, _URGENCY, _ORDER).limit(1))
    if entry:
        entry.claimed_by, entry.claim_ends_at = key.id, now() + timedelta(seconds=policy.claim_seconds)
    return entry


def held_entry(session: Session, key: Key, entry_id: int) -> Selection:
    """A claim that has run out still holds until someone else takes the entry."""
    if not (entry := session.scalar(open_entries().where(Selection.id == entry_id))):
        if not session.get(Selection, entry_id):
            raise NotFoundError("The review queue has no entry with that id.")
        raise ConflictError("This item has already been decided, or was erased or quarantined.")
    if entry.claimed_by != key.id:
        raise ConflictError("You do not hold this item: your claim ran out, or you never had one.")
    return entry


def unlabelled_duplicates(session: Session, item: Item) -> Sequence[Item]:
    """The others of its group that the model decided alike."""
    group = select(Item).join(Item.scan).join(Scan.content).where(Content.group_id == item.scan.content.group_id)
    alike = group.where(Item.id != item.id, ~Content.quarantined, Scan.decision == item.scan.decision)
    # Not IS NULL, which would tempt SQLite to start from the index of labels.
    return session.scalars(alike.where(func.coalesce(Item.label, UNSURE) == UNSURE).limit(MOST_DUPLICATES)).all()


def decide(session: Session, by: Key, entry: Selection, label: str, note: str | None, others: Sequence[Item]) -> None:
    """The first `unsure` sends the item to another reviewer."""
    add_label(session, by, entry.item, label, note, entry)
    for item in others:
        add_label(session, by, item, label, selection=entry)
    entry.closed_at, entry.answered = now(), True
    if label == UNSURE and entry.reason != Reason.SECOND_OPINION:
        ask_second_opinion(session, by, entry.item)


def skip(session: Session, by: Key, entry: Selection) -> None:
    """It goes back for the other reviewers."""
    entry.claimed_by = entry.claim_ends_at = None
    session.merge(Pass(selection_id=entry.id, key_id=by.id))


def undo(session: Session, by: Key) -> None:
    """Withdraw this reviewer's last decision, whose entry is then theirs again."""
    recent = select(Selection).where(Selection.closed_at >= now() - UNDO, Selection.answered)
    entry = session.scalar(recent.filter_by(claimed_by=by.id).order_by(Selection.closed_at.desc()).limit(1))
    if not entry or entry.item.erased_at:
        raise ConflictError(f"You have made no decision in the last {UNDO.seconds // 60} minutes that can be undone.")
    labelled = select(Item).where(Item.id.in_(select(Labelling.item_id).filter_by(selection_id=entry.id)))
    standing = {item: standing_label(session, item) for item in session.scalars(labelled.filter_by(erased_at=None))}
    own = [item for item, last in standing.items() if last and last.selection_id == entry.id]
    if entry.item not in own:
        raise ConflictError("This item has been labelled again since, so your decision cannot be undone.")
    for item in own:
        withdraw_label(session, by, item)
    set_stage(session, {item.scan.content_id for item in own} - {entry.item.scan.content_id}, Stage.POOL)
    waiting = update(Selection).filter_by(closed_at=None)
    session.execute(waiting.filter_by(item_id=entry.item_id).values(closed_at=now()))
    session.execute(waiting.filter_by(claimed_by=by.id).values(claimed_by=None, claim_ends_at=None))
    entry.closed_at, entry.answered = None, False


def blind_group(session: Session, key: Key) -> str | None:
    """The group whose verdict is hidden from this reviewer, who is auditing it."""
    entry = claim_of(session, key)
    return entry.item.scan.content.group_id if entry and entry.reason == Reason.AUDIT else None
