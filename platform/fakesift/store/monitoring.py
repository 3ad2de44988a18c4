"""What the audits and recent scans say of the service. No query here grows with the number of items."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from fakesift.domain.classes import Label
from fakesift.domain.service import Reason, Status
from fakesift.store.claims import open_entries
from fakesift.store.samples import SUSPECT_RISK, Stage
from fakesift.store.schema import Item, Sample, Scan, Selection, now

_RECENT_SCORES, _RECENT_REPORTS = 1000, 200
MOST_COUNTED = 1000


def answered_audits(session: Session, days: int) -> Sequence[tuple[str, bool, float]]:
    """For each: the model's decision when it was drawn, whether its label is now a fake's, and its chance.

    That is its chance of being drawn and then answered, as often as the others with its decision were.
    """
    audits = select(Selection.decision, Item.label, Selection.probability).join(Selection.item)
    recent = audits.where(Selection.reason == Reason.AUDIT, Selection.created_at > now() - timedelta(days))
    drawn = session.execute(recent).all()
    answered = [one for one in drawn if one.label in list(Label)]
    asked, given = (Counter(one.decision for one in some) for some in (drawn, answered))
    return [(str(band), label != Label.REAL, chance * given[band] / asked[band]) for band, label, chance in answered]


def suspects_waiting(session: Session) -> tuple[int, datetime | None]:
    """How many entries and suspect items await a reviewer, up to MOST_COUNTED of the riskiest, and since when."""
    pool = select(Sample.created_at).where(Sample.stage == Stage.POOL, Sample.risk >= SUSPECT_RISK)
    entries = open_entries().with_only_columns(Selection.created_at)
    times = [*session.scalars(pool.order_by(Sample.risk.desc()).limit(MOST_COUNTED)), *session.scalars(entries)]
    return min(len(times), MOST_COUNTED), min(times, default=None)


def recent_scores(session: Session, modality: str) -> Sequence[float]:
    newest = select(Sample.score).filter_by(modality=modality).order_by(Sample.number.desc())
    return session.scalars(newest.limit(_RECENT_SCORES)).all()


def feature_importance(session: Session, model: str) -> dict[str, float]:
    """The mean size of each main contribution to this model's verdicts, among the latest scans."""
    latest = select(Scan.model, Scan.status, Scan.report).order_by(Scan.number.desc()).limit(_RECENT_REPORTS)
    reports = [report for own, status, report in session.execute(latest) if (own, status) == (model, Status.DONE)]
    totals = Counter[str]()
    for one in (one for report in reports if report for one in report["contributions"]):
        totals[one["feature"]] += abs(one["log_odds"]) / len(reports)
    return dict(totals.most_common())
