"""What a team chooses about its queue and its retraining."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from cronsim import CronSim, CronSimError
from sqlalchemy.orm import Session

from fakesift.domain.errors import FakesiftError
from fakesift.store.audit import record
from fakesift.store.schema import Key, Setting, now

_NAME = "policy"


@dataclass(frozen=True)
class Policy:
    """docs/learning.md describes each."""

    daily_capacity: int = 250
    audit_share: float = 0.2
    claim_seconds: int = 600
    schedule: str | None = "0 3 * * *"
    labels_to_retrain: int | None = 100
    drift_window: int = 500
    auto_promote: bool = True
    rescan_days: int = 7
    weak_labels: bool = False
    triplet: bool = False


def policy_of(session: Session) -> Policy:
    setting = session.get(Setting, _NAME)
    return Policy(**setting.value) if setting else Policy()


def change_policy(session: Session, by: Key | None, **changes: Any) -> Policy:
    if (schedule := changes.get("schedule")) is not None:
        _check(schedule)
    session.merge(Setting(name=_NAME, value=asdict(policy := replace(policy_of(session), **changes))))
    record(session, by, "policy.changed", _NAME, **changes)
    return policy


def _check(schedule: str) -> None:
    try:
        if len(schedule.split()) != 5:  # cronsim would read a sixth as seconds.
            raise CronSimError("It needs five fields")
        next(CronSim(schedule, now()))
    except (CronSimError, StopIteration) as error:
        raise FakesiftError(
            f"The schedule is not like cron's '0 3 * * *'. {error or 'It never comes round'}."
        ) from error
