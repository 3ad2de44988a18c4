"""Rounds of retraining, of which one runs at a time. Only its last transaction changes a model."""

from datetime import datetime, timedelta
from typing import Any

from cronsim import CronSim
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from fakesift.domain.classes import Label
from fakesift.domain.service import PENDING, Reason, Status, Trigger
from fakesift.store.audit import record
from fakesift.store.claims import count_by_reason, open_entries
from fakesift.store.labels import last_label_id
from fakesift.store.policy import policy_of
from fakesift.store.queue import live_terms
from fakesift.store.rescans import is_rescanning
from fakesift.store.schema import DriftCheck, Key, Labelling, Model, Round, Selection, Setting, now

LEASE = timedelta(seconds=20)
_SCHEDULED = "scheduled"
_UNANSWERED_SHARE = 0.1  # Of the items that drift sent to the queue. A skipped one should not hold up the round.


def request_round(session: Session, by: Key | None, trigger: Trigger, budget: dict[str, float] | None = None) -> Round:
    """One that is still waiting serves for another of its kind."""
    waiting = session.scalars(select(Round).filter_by(status=Status.QUEUED))
    if not (round_ := next((one for one in waiting if (one.budget is None) == (budget is None)), None)):
        session.add(round_ := Round(trigger=trigger, status=Status.QUEUED))
    round_.budget = budget
    session.flush()
    record(session, by, "round.requested", round_.id, trigger=trigger, **budget or {})
    return round_


def start_round(session: Session) -> Round | None:
    """The one that has waited longest, unless another is running."""
    for lost in session.scalars(select(Round).where(Round.status == Status.RUNNING, Round.lease_ends_at < now())).all():
        fail_round(session, lost, "It was stopped before it had finished. The live model was not changed.")
    pending = session.scalars(select(Round).where(Round.status.in_(PENDING)).order_by(Round.id)).all()
    if not pending or any(one.status == Status.RUNNING for one in pending):
        return None
    round_ = pending[0]
    round_.status, round_.lease_ends_at, round_.parent = Status.RUNNING, now() + LEASE, live_terms(session).model
    if round_.budget is None:
        round_.last_label = last_label_id(session)
        if not _awaiting_labels(session):
            session.execute(update(DriftCheck).filter_by(armed=True).values(armed=False))
    return round_


def renew_round(session: Session, round_: Round) -> None:
    session.execute(update(Round).filter_by(id=round_.id, status=Status.RUNNING).values(lease_ends_at=now() + LEASE))


def still_running(session: Session, round_: Round) -> Round | None:
    return session.scalar(select(Round).filter_by(id=round_.id, status=Status.RUNNING))


def finish_round(session: Session, round_: Round, findings: dict[str, Any]) -> None:
    round_.status, round_.findings, round_.finished_at = Status.DONE, findings, now()
    record(session, None, "round.done", round_.id, outcome=round_.outcome, candidate=round_.candidate)


def fail_round(session: Session, round_: Round, cause: str) -> None:
    if held := still_running(session, round_):
        held.status, held.findings, held.finished_at = Status.FAILED, {"reasons": [cause]}, now()
        record(session, None, "round.failed", held.id)


def new_labels(session: Session, ended: tuple[Status, ...] = (Status.DONE,)) -> int:
    """Decisions since the last round on this bundle. One for a group of duplicates counts once."""
    rounds = select(func.max(Round.last_label)).join(Model, Model.version == Round.parent)
    seen = session.scalar(rounds.where(Round.status.in_(ended), Model.root == live_terms(session).root)) or 0
    decisions = func.count(func.coalesce(Labelling.selection_id, -Labelling.id).distinct())
    return session.execute(select(decisions).where(Labelling.id > seen, Labelling.label.in_(list(Label)))).scalar_one()


def request_due_round(session: Session) -> None:
    """After a failure only the schedule tries the same labels again, so that a fault does not repeat without end."""
    if session.scalar(select(Round.id).where(Round.status.in_(PENDING)).limit(1)) or is_rescanning(session):
        return
    untried = new_labels(session, (Status.DONE, Status.FAILED))
    enough = policy_of(session).labels_to_retrain
    armed = session.scalar(select(DriftCheck.id).filter_by(armed=True).limit(1))
    scheduled = _schedule_came_round(session)
    if untried and armed and not _awaiting_labels(session):
        request_round(session, None, Trigger.DRIFT)
    elif enough and untried >= enough:
        request_round(session, None, Trigger.LABELS)
    elif scheduled and new_labels(session):
        request_round(session, None, Trigger.SCHEDULE)


def next_scheduled(session: Session) -> datetime | None:
    """A time that was missed while the service was down is in the past, and comes round once."""
    schedule, last = policy_of(session).schedule, session.get(Setting, _SCHEDULED)
    if not schedule:
        return None
    known = last and last.value["schedule"] == schedule
    return next(CronSim(schedule, datetime.fromisoformat(last.value["at"]) if last and known else now()), None)


def _schedule_came_round(session: Session) -> bool:
    due_at, schedule, last = next_scheduled(session), policy_of(session).schedule, session.get(Setting, _SCHEDULED)
    if (came := bool(due_at and due_at <= now())) or not last or last.value["schedule"] != schedule:
        session.merge(Setting(name=_SCHEDULED, value={"schedule": schedule, "at": now().isoformat()}))
    return came


def _awaiting_labels(session: Session) -> bool:
    sent = session.scalar(select(func.sum(DriftCheck.sent)).filter_by(armed=True)) or 0
    waiting = count_by_reason(session, open_entries().where(Selection.reason == Reason.DRIFT))
    return waiting.total() > _UNANSWERED_SHARE * sent
