"""The scanned contents as the learning loop sees them: one sample each, however often it was uploaded."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from sqlalchemy import ColumnElement, Select, func, select, update
from sqlalchemy.orm import Session

from fakesift.domain.classes import Decision
from fakesift.domain.service import Split
from fakesift.store.schema import Content, Item, Labelling, Sample, Scan, Selection

FRESH = timedelta(days=14)  # Older samples are no longer put before reviewers.
SUSPECT_RISK = 1
_SPLITS = (Split.TRAINING,) * 12 + (Split.GATE,) * 6 + (Split.CALIBRATION,) * 2
_RISK_OF = {Decision.CLEAR: 0, Decision.REVIEW: SUSPECT_RISK, Decision.FLAG: 2 * SUSPECT_RISK}


class Stage(StrEnum):
    NEW = "new"
    POOL = "pool"
    TAKEN = "taken"


@dataclass(frozen=True)
class Specimen:
    number: int
    content_id: str
    group: str
    stage: str
    score: float
    sketch: bytes


def split_of(group_id: str) -> Split:
    """A group's id is random and never changes, so its split is settled before anything is selected."""
    return _SPLITS[zlib.crc32(group_id.encode()) % len(_SPLITS)]


def keep_sample(session: Session, scan: Scan, sketch: bytes) -> None:
    own = {"root": scan.root, "sketch": sketch, "modality": scan.modality}
    if not session.scalar(update(Sample).filter_by(content_id=scan.content_id).values(own).returning(Sample.number)):
        session.add(Sample(content_id=scan.content_id, stage=Stage.NEW, **own, **_verdict(scan)))


def rescore_sample(session: Session, scan: Scan) -> None:
    if scan.score is not None:
        session.execute(update(Sample).filter_by(content_id=scan.content_id).values(_verdict(scan)))


def set_stage(session: Session, content_ids: Iterable[str], stage: Stage) -> None:
    session.execute(update(Sample).where(Sample.content_id.in_(list(content_ids))).values(stage=stage))


def specimens(session: Session, root: str, *conditions: ColumnElement[bool], most: int) -> list[Specimen]:
    """The newest that meet the conditions, oldest first. None is quarantined."""
    columns = Sample.number, Sample.content_id, Content.group_id, Sample.stage, Sample.score, Sample.sketch
    query = select(*columns).join(Content).where(Sample.root == root, ~Content.quarantined, *conditions)
    return [Specimen(*row) for row in session.execute(query.order_by(Sample.number.desc()).limit(most))][::-1]


def labelled_or_waiting(session: Session, root: str, most: int) -> list[Specimen]:
    """Those that most recently got a label or entered the review queue."""
    item_ids = [
        item_id
        for table in (Labelling, Selection)
        for item_id in session.scalars(select(table.item_id).order_by(table.id.desc()).limit(most))
    ]
    return specimens(session, root, Sample.content_id.in_(contents_of(session, item_ids)), most=most)


def contents_of(session: Session, item_ids: Sequence[str]) -> Sequence[str]:
    return session.scalars(select(Scan.content_id).join(Item).where(Item.id.in_(item_ids))).all()


def first_items(session: Session, content_ids: Sequence[str]) -> dict[str, Item]:
    """The earliest upload of each content that has not been erased."""
    earliest: Select[int] = select(func.min(Item.number)).join(Item.scan).where(Scan.content_id.in_(content_ids))
    items = session.scalars(select(Item).where(Item.number.in_(earliest.group_by(Scan.content_id))))
    return {item.scan.content_id: item for item in items}


def _verdict(scan: Scan) -> dict[str, object]:
    assert scan.decision
    assert scan.score is not None
    return {"decision": scan.decision, "score": scan.score, "risk": _RISK_OF[Decision(scan.decision)] + scan.score}
