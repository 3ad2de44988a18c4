"""What the API takes and gives for the review queue, drift and retraining."""

from datetime import date
from typing import Annotated, Any

from pydantic import AwareDatetime, Field

from fakesift.domain.classes import Decision, GateOutcome, Modality
from fakesift.domain.service import Reason, Status, Trigger
from fakesift_services.schemas import Answer, Item, Name, NewLabel, Number, PageQuery, Request, ReviewerLabel

Share = Annotated[float, Field(gt=0, lt=1)]


class Task(Answer):
    """In an audit, the item has no `report`. The decision will also cover `duplicates`, of which ten are listed."""

    id: int
    reason: Reason
    item: Item
    duplicates: list[Item]
    duplicate_count: int
    claim_ends_at: AwareDatetime


class QueueState(Answer):
    """`waiting` counts the entries, and the suspect items that have none yet, up to 1,000. Days are in UTC."""

    daily_capacity: int
    decided_today: int
    entries: dict[Reason, int]
    waiting: int
    waiting_since: AwareDatetime | None


class Turn(Answer):
    """With no `task`, today's capacity is used up or nothing is left for this reviewer."""

    task: Task | None
    daily_capacity: int
    decided_today: int


class Verdict(NewLabel):
    with_duplicates: bool = True


class PolicyChange(Request):
    """Only the fields that are given change. Null turns a trigger off."""

    daily_capacity: int = Field(default=250, ge=1, le=1_000_000)
    audit_share: float = Field(default=0.2, ge=0, le=0.9)
    claim_seconds: int = Field(default=600, ge=1, le=86_400)
    schedule: Name | None = Field(default="0 3 * * *", description="Five fields, as for cron, in UTC.")
    labels_to_retrain: int | None = Field(default=100, ge=1, le=1_000_000)
    drift_window: int = Field(default=500, ge=30, le=1_000_000)
    auto_promote: bool = True
    rescan_days: int = Field(default=7, ge=0, le=3650)
    weak_labels: bool = False
    triplet: bool = False


class Policy(PolicyChange):
    next_scheduled: AwareDatetime | None
    new_labels: int


class Budgets(Request):
    """The share of real files that may be flagged, and that may reach review or flag."""

    flag: Share
    review: Share


class Forecast(Answer):
    """What those budgets would have made of the recent traffic, in uploads a day."""

    uploads: float
    flagged: float
    reviews: float


class Round(Answer):
    """`findings` has the gate's `reasons` and figures. `parent` was live when it started."""

    id: int
    trigger: Trigger
    status: Status
    parent: str | None
    candidate: str | None
    outcome: GateOutcome | None
    promoted: bool
    findings: dict[str, Any]
    created_at: AwareDatetime
    finished_at: AwareDatetime | None


class NumberedQuery(PageQuery):
    after: Number | None = None


class Shift(Answer):
    feature: str
    auc: float
    old_median: float
    new_median: float


class Cluster(Answer):
    """`members` are the ids of its new items, the most typical first."""

    kind: str
    members: list[str]
    old_items: int
    expected: float
    mean_score: float


class DriftCheck(Answer):
    """With too few items, `drifted` is null. `sent` counts those that went to the review queue."""

    id: int | None = None
    created_at: AwareDatetime | None = None
    modality: Modality
    old_items: int
    new_items: int
    summary: str
    drifted: bool | None
    auc: float | None
    p_value: float | None
    features: list[Shift]
    clusters: list[Cluster]
    sent: int = 0


class MapPoint(Answer):
    """`cluster` counts from 1, among those of the modality's last drift."""

    id: str
    x: float
    y: float
    decision: Decision | None
    reviewer_label: ReviewerLabel | None
    cluster: int | None


class Estimate(Answer):
    value: float
    low: float
    high: float


class Tally(Answer):
    day: date
    modality: Modality
    decision: Decision
    uploads: int


class Monitor(Answer):
    """The rates are of `flag`, from the audits, with 95% intervals."""

    tallies: list[Tally]
    queue: QueueState
    audits: int
    precision: Estimate | None
    false_alarm_rate: Estimate | None
    recall: Estimate | None
    prevalence: Estimate | None
