"""What enters the review queue."""

import random
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from fakesift.domain.classes import Decision
from fakesift.domain.errors import ConflictError
from fakesift.domain.service import Reason
from fakesift.store.audit import record
from fakesift.store.labels import standing_label
from fakesift.store.policy import policy_of
from fakesift.store.samples import FRESH, SUSPECT_RISK, Stage, first_items, set_stage
from fakesift.store.schema import Content, Item, Key, Pass, Sample, Scan, Selection, now

_AT_ONCE = 200
_MOST_AUDIT_CHANCE = 0.25  # Or a quiet day's items would all be audits, which hide their evidence.
# Of the audits. Precision is measured on the flags, and false alarms on them and the clear files alike.
_BAND_SHARES = {Decision.CLEAR: 0.4, Decision.REVIEW: 0.2, Decision.FLAG: 0.4}
_chance = random.SystemRandom()


def draw_audits(session: Session) -> int:
    """Give some of the new samples their one chance of an audit, before anything else may choose them.

    Returns how many. Each score band's chance is set so that a day's traffic fills its share of the capacity.
    """
    new = session.scalars(select(Sample).filter_by(stage=Stage.NEW).order_by(Sample.number).limit(_AT_ONCE)).all()
    if not new:
        return 0
    policy, today = policy_of(session), Sample.created_at > now() - timedelta(1)
    sizes = dict(session.execute(select(Sample.decision, func.count()).where(today).group_by(Sample.decision)).all())
    for sample in new:
        wanted = policy.daily_capacity * policy.audit_share * _BAND_SHARES[Decision(sample.decision)]
        sample.stage, chance = Stage.POOL, min(_MOST_AUDIT_CHANCE, wanted / sizes.get(sample.decision, 1))
        if _chance.random() < chance:
            enqueue(session, [sample.content_id], Reason.AUDIT, chance)
    return len(new)


def enqueue(session: Session, content_ids: Sequence[str], reason: Reason, probability: float = 1.0) -> int:
    """Those that are still in the pool, and whose group has no entry waiting. Returns how many."""
    free = (
        select(Sample.content_id, Sample.stage)
        .join(Content)
        .where(Sample.content_id.in_(content_ids), ~Content.quarantined)
    )
    items = first_items(session, [content for content, stage in session.execute(free) if stage == Stage.POOL])
    waiting, added = waiting_groups(session), 0
    for item in filter(None, map(items.get, content_ids)):
        if item.scan.content.group_id not in waiting:
            waiting.add(item.scan.content.group_id)
            session.add(_entry(item, reason, probability))
            set_stage(session, [item.scan.content_id], Stage.TAKEN)
            added += 1
    return added


def waiting_groups(session: Session) -> set[str]:
    groups = select(Content.group_id).select_from(Selection).join(Selection.item).join(Item.scan).join(Scan.content)
    return set(session.scalars(groups.where(Selection.closed_at.is_(None))))


def riskiest(session: Session, most: int) -> list[str]:
    """The contents in the pool that were flagged or sent to review, one for each group, the surest first."""
    suspect = select(Sample.content_id, Content.group_id).join(Content).where(~Content.quarantined)
    suspect = suspect.where(Sample.stage == Stage.POOL, Sample.risk >= SUSPECT_RISK).order_by(Sample.risk.desc())
    taken, found = waiting_groups(session), list[str]()
    with session.execute(suspect.execution_options(yield_per=100)) as rows:
        for content_id, group in rows:
            if len(found) == most:
                break
            found += [] if group in taken else [content_id]
            taken.add(group)
    return found


def ask_second_opinion(session: Session, by: Key, item: Item) -> None:
    """Of any reviewer but the one who gave the label."""
    if not (standing := standing_label(session, item)):
        raise ConflictError("This item has no label yet, so there is no first opinion.")
    if not session.scalar(select(Selection.id).filter_by(item_id=item.id, closed_at=None)):
        session.add(entry := _entry(item, Reason.SECOND_OPINION, 1.0))
        session.flush()
        session.add(Pass(selection_id=entry.id, key_id=standing.key_id))
        record(session, by, "item.questioned", item.id)


def withdraw_choices(session: Session) -> None:
    """What an earlier model found risky or informative goes back to the pool, unless a reviewer has it."""
    chosen = select(Selection).where(
        Selection.closed_at.is_(None), Selection.reason.in_([Reason.RISK, Reason.INFORMATIVE])
    )
    for entry in (entries := session.scalars(chosen.filter_by(claimed_by=None)).all()):
        entry.closed_at = now()
    set_stage(session, (entry.item.scan.content_id for entry in entries), Stage.POOL)


def retire_stale(session: Session) -> None:
    """What nobody got round to leaves the queue and the pool, unless a reviewer has asked about it."""
    stale = update(Selection).where(Selection.closed_at.is_(None), Selection.created_at < now() - FRESH)
    session.execute(stale.where(Selection.reason != Reason.SECOND_OPINION).values(closed_at=now()))
    if last := session.scalar(
        select(Sample.number).where(Sample.created_at < now() - FRESH).order_by(Sample.created_at.desc()).limit(1)
    ):
        session.execute(
            update(Sample).where(Sample.stage == Stage.POOL, Sample.number <= last).values(stage=Stage.TAKEN)
        )


def _entry(item: Item, reason: Reason, probability: float) -> Selection:
    verdict = {"model": item.scan.model, "decision": item.scan.decision}
    return Selection(item_id=item.id, reason=reason, probability=probability, **verdict)
