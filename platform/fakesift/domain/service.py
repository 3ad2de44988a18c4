"""Who may use the service, and where its work stands."""

from enum import StrEnum
from typing import Final

MOST_REQUESTS_A_MINUTE = 1_000_000
# What a history of labels holds beside the classes
UNSURE: Final = "unsure"
WITHDRAWN: Final = "withdrawn"


class Role(StrEnum):
    SUBMITTER = "submitter"
    REVIEWER = "reviewer"
    ADMIN = "admin"

    def includes(self, other: "Role") -> bool:
        """Each may do what those before it may."""
        return list(Role).index(self) >= list(Role).index(other)


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


PENDING = (Status.QUEUED, Status.RUNNING)


class AppealStatus(StrEnum):
    OPEN = "open"
    GRANTED = "granted"
    DENIED = "denied"
    ERASED = "erased"  # With its item, before anyone decided


class Reason(StrEnum):
    """Why an item is in the review queue."""

    SECOND_OPINION = "second_opinion"
    DRIFT = "drift"
    RISK = "risk"
    INFORMATIVE = "informative"
    AUDIT = "audit"


class Split(StrEnum):
    """What the labels of a group of duplicates may be used for."""

    TRAINING = "training"
    GATE = "gate"
    CALIBRATION = "calibration"


class Trigger(StrEnum):
    """What started a round of retraining. One for a `budget` only moves the thresholds."""

    MANUAL = "manual"
    SCHEDULE = "schedule"
    LABELS = "labels"
    DRIFT = "drift"
    BUDGET = "budget"
