"""Who may use the service, and where its work stands."""

from enum import StrEnum

MOST_REQUESTS_A_MINUTE = 1_000_000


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
