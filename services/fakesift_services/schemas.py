"""What the API takes and gives. The server and the client share these."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, HttpUrl, StringConstraints

from fakesift.domain.classes import Decision, Label, Modality, Profile
from fakesift.domain.report import Report
from fakesift.domain.service import MOST_REQUESTS_A_MINUTE, AppealStatus, Role, Status

Entry = TypeVar("Entry")
_NO_NUL = r"^[^\x00]*$"  # PostgreSQL cannot store one.
Name = Annotated[str, StringConstraints(max_length=255, pattern=_NO_NUL)]
Text = Annotated[str, StringConstraints(max_length=10_000, pattern=_NO_NUL)]
Number = Annotated[int, Field(ge=1, lt=2**31)]
Rate = Annotated[int, Field(ge=1, le=MOST_REQUESTS_A_MINUTE)]
Moment = Annotated[datetime, Field(description="ISO 8601, in UTC unless it has a zone.")]
ReviewerLabel = Label | Literal["unsure"]


class Request(BaseModel):
    """A misspelt field is an error, and not silently lost."""

    model_config = ConfigDict(extra="forbid")


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Problem(Answer):
    """`id` is there when the upload was stored all the same."""

    detail: str
    id: str | None = None


class Page(Answer, Generic[Entry]):
    """Newest first. Give `next` as `after` for the following page."""

    items: list[Entry]
    next: str | None


@dataclass(frozen=True, kw_only=True)
class ScanReport(Report):
    """What `fakesift scan --json` prints, and the item's id."""

    id: str


class Job(Answer):
    id: str
    status: Status
    external_id: str | None
    uploader_id: str | None
    metadata: dict[str, Any] | None
    created_at: AwareDatetime
    finished_at: AwareDatetime | None
    report: ScanReport | None


class Item(Job):
    """A job's id is also its item's. Exact and near duplicates share a `group`."""

    filename: str | None
    modality: Modality
    duration_s: float | None
    sha256: str
    size_bytes: int
    profile: Profile
    group: str
    reviewer_label: ReviewerLabel | None
    held: bool
    quarantined: bool


class PageQuery(Request):
    limit: int = Field(default=50, ge=1, le=500)


class ItemSearch(Request):
    id: list[Name] | None = Field(default=None, max_length=100)
    search: Name | None = Field(default=None, description="Part of a file's name, or a whole id or SHA-256.")
    status: Status | None = None
    decision: Decision | None = None
    modality: Modality | None = None
    reviewer_label: Label | Literal["unsure", "none"] | None = None
    least_score: float | None = Field(default=None, ge=0, le=1)
    external_id: Name | None = None
    uploader_id: Name | None = None
    group: Name | None = None
    sha256: Name | None = None
    held: bool | None = None
    since: Moment | None = None
    until: Moment | None = None
    quarantined: bool = Field(default=False, description="List the quarantined items, which only an admin sees.")


class ItemQuery(ItemSearch, PageQuery):
    after: Name | None = None


class AppealQuery(PageQuery):
    after: Number | None = None
    status: AppealStatus | None = None
    item_id: Name | None = None


class AuditQuery(PageQuery):
    after: Annotated[int, Field(ge=1, lt=2**63)] | None = None
    action: Name | None = None
    subject: Name | None = None
    key_id: Number | None = None


class NewLabel(Request):
    label: ReviewerLabel
    note: Text | None = None


class Labelling(Answer):
    id: int
    label: ReviewerLabel | Literal["withdrawn"]
    note: str | None
    reviewer: str
    created_at: AwareDatetime


class NewAppeal(Request):
    reason: Annotated[Text, Field(min_length=1)]


class AppealDecision(Request):
    granted: bool
    answer: Text | None = None


class Appeal(Answer):
    id: int
    item_id: str
    status: AppealStatus
    reason: str | None
    answer: str | None
    created_at: AwareDatetime
    decided_at: AwareDatetime | None


class Erasure(Answer):
    """The media stays while an exact duplicate that was not erased needs it."""

    erased: list[str]
    media_erased: bool


class Model(Answer):
    """`root` is the bundle that it was adapted from, `parent` was live then, and `replaced` is a rollback's target."""

    version: str
    parent: str | None
    root: str
    live: bool
    replaced: str | None
    promoted_at: AwareDatetime | None
    kept: bool
    summary: dict[str, Any]
    created_at: AwareDatetime


class AuditEntry(Answer):
    id: int
    key_id: int | None
    key_name: str | None
    action: str
    subject: str
    detail: dict[str, Any]
    created_at: AwareDatetime


class NewKey(Request):
    name: Name
    role: Role
    requests_a_minute: Rate | None = None


class RateLimit(Request):
    requests_a_minute: Rate | None


class Key(Answer):
    id: int
    name: str
    role: Role
    requests_a_minute: int | None
    created_at: AwareDatetime
    revoked_at: AwareDatetime | None


class CreatedKey(Key):
    secret: str


class NewWebhook(Request):
    url: HttpUrl


class Webhook(Answer):
    id: str
    url: str
    created_at: AwareDatetime
    waiting: int = 0
    given_up: int = 0
    last_error: str | None = None


class CreatedWebhook(Webhook):
    secret: str


class Retention(Request):
    """Items older than this are erased. Null keeps them for ever."""

    days: int | None = Field(ge=1, le=36_500)
