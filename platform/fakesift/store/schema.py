"""The tables. A change here needs a migration: docs/development.md says how."""

import uuid
from datetime import UTC, date, datetime
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    TypeDecorator,
    UniqueConstraint,
    false,
    text,
    true,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

# For what grows with every upload. SQLite's INTEGER has 64 bits, and is the only kind that it numbers by itself.
_SERIAL = BigInteger().with_variant(Integer(), "sqlite")


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    return uuid.uuid4().hex


class Moment(TypeDecorator[datetime]):
    """Always in UTC, since SQLite drops the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and _in_utc(value)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and _in_utc(value)


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


class Row(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {datetime: Moment, dict[str, Any]: JSON(none_as_null=True)}


class Key(Row):
    __tablename__ = "keys"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    role: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    requests_a_minute: Mapped[int | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]


class Model(Row):
    """`root` is the bundle that it was adapted from, or itself, and `Lesson` has the labels that taught it.

    `parent` was live when it was trained, and `replaced` when it was last promoted. An old candidate is not `kept`.
    """

    __tablename__ = "models"

    version: Mapped[str] = mapped_column(primary_key=True)
    parent: Mapped[str | None] = mapped_column(ForeignKey("models.version"))
    root: Mapped[str] = mapped_column(server_default="")
    live: Mapped[bool]
    replaced: Mapped[str | None]
    promoted_at: Mapped[datetime | None]
    kept: Mapped[bool] = mapped_column(default=True, server_default=true())
    summary: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Content(Row):
    """One for all exact duplicates. `id` names its folder, and is random so that an erased folder is never reused."""

    __tablename__ = "contents"
    __table_args__ = (
        Index(
            "ix_contents_quarantined", "id", sqlite_where=text("quarantined = 1"), postgresql_where=text("quarantined")
        ),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(unique=True)
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    mime_type: Mapped[str | None]
    group_id: Mapped[str] = mapped_column(index=True, default=new_id)
    quarantined: Mapped[bool] = mapped_column(default=False)
    duration_s: Mapped[float | None]
    # The quarters of a perceptual hash
    hash_0: Mapped[int | None] = mapped_column(index=True)
    hash_1: Mapped[int | None] = mapped_column(index=True)
    hash_2: Mapped[int | None] = mapped_column(index=True)
    hash_3: Mapped[int | None] = mapped_column(index=True)


class Scan(Row):
    """A job in the queue, and then its result. `trust` is a digest of the trust list, and `modality` first a guess."""

    __tablename__ = "scans"
    __table_args__ = (
        UniqueConstraint("content_id", "model", "profile", "trust"),
        Index(None, "status", "modality", "background", "patient", "number"),
    )

    number: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    content_id: Mapped[str] = mapped_column(ForeignKey("contents.id"))
    model: Mapped[str] = mapped_column(ForeignKey("models.version"))
    root: Mapped[str] = mapped_column(server_default="")
    profile: Mapped[str]
    trust: Mapped[str]
    modality: Mapped[str]
    status: Mapped[str]
    patient: Mapped[bool]  # No caller is waiting for it.
    background: Mapped[bool] = mapped_column(default=False, server_default=false())  # A rescan, which no item needs
    attempts: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    lease: Mapped[str | None]
    lease_ends_at: Mapped[datetime | None]
    report: Mapped[dict[str, Any] | None]
    decision: Mapped[str | None]
    score: Mapped[float | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    finished_at: Mapped[datetime | None]

    # SQLite would work out a nested join for every scan, and only then look for the item.
    content: Mapped[Content] = relationship(lazy="joined", innerjoin="unnested")  # type: ignore[arg-type]


class Item(Row):
    """One upload. Erasure empties all that may be empty, and keeps the row for the labels and the audit log."""

    __tablename__ = "items"
    __table_args__ = (UniqueConstraint("key_id", "idempotency_key"), Index(None, "key_id", "number"))

    number: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    id: Mapped[str] = mapped_column(unique=True, default=new_id)
    key_id: Mapped[int] = mapped_column(ForeignKey("keys.id"))
    scan_number: Mapped[int | None] = mapped_column(_SERIAL, ForeignKey("scans.number"), index=True)
    filename: Mapped[str | None]
    external_id: Mapped[str | None] = mapped_column(index=True)
    uploader_id: Mapped[str | None] = mapped_column(index=True)
    team_metadata: Mapped[dict[str, Any] | None]
    idempotency_key: Mapped[str | None]
    label: Mapped[str | None] = mapped_column(index=True)  # The last in its history
    held: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    erased_at: Mapped[datetime | None]

    scan: Mapped[Scan] = relationship(lazy="joined")


class Sample(Row):
    """What the learning loop knows of one content. Its `sketch` holds only for models of that `root`.

    `stage` goes from new, to the pool once it has had its chance of an audit, to taken. `risk` ranks by decision, and
    then by score.
    """

    __tablename__ = "samples"
    __table_args__ = (Index(None, "stage", "risk"), Index(None, "stage", "number"), Index(None, "modality", "number"))

    number: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    content_id: Mapped[str] = mapped_column(ForeignKey("contents.id"), unique=True)
    root: Mapped[str]
    modality: Mapped[str]
    stage: Mapped[str]
    decision: Mapped[str]
    score: Mapped[float]
    risk: Mapped[float]
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    sketch: Mapped[bytes] = mapped_column(deferred=True)


class Selection(Row):
    """An entry of the review queue. Audits are weighted by their `probability`, and measure the `decision` then."""

    __tablename__ = "selections"
    __table_args__ = (Index(None, "closed_at", "reason"), Index(None, "reason", "created_at"))

    id: Mapped[int] = mapped_column(primary_key=True)
    item_id: Mapped[str] = mapped_column(ForeignKey("items.id"), index=True)
    reason: Mapped[str]
    probability: Mapped[float]
    model: Mapped[str] = mapped_column(ForeignKey("models.version"))
    decision: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    claimed_by: Mapped[int | None]
    claim_ends_at: Mapped[datetime | None]
    closed_at: Mapped[datetime | None]
    answered: Mapped[bool] = mapped_column(default=False, server_default=false())  # And not just closed

    item: Mapped[Item] = relationship()


class Pass(Row):
    """That a reviewer skipped an entry, or gave the label on which it asks for a second opinion."""

    __tablename__ = "passes"

    selection_id: Mapped[int] = mapped_column(ForeignKey("selections.id"), primary_key=True)
    key_id: Mapped[int] = mapped_column(ForeignKey("keys.id"), primary_key=True)


class Note(Row):
    """Apart from its label, so that it can be erased."""

    __tablename__ = "notes"

    label_id: Mapped[int] = mapped_column(ForeignKey("labels.id"), primary_key=True)
    text: Mapped[str]


class Labelling(Row):
    """Append-only."""

    __tablename__ = "labels"

    id: Mapped[int] = mapped_column(primary_key=True)
    item_id: Mapped[str] = mapped_column(ForeignKey("items.id"), index=True)
    label: Mapped[str]
    key_id: Mapped[int] = mapped_column(ForeignKey("keys.id"))
    selection_id: Mapped[int | None] = mapped_column(ForeignKey("selections.id"), index=True)
    created_at: Mapped[datetime] = mapped_column(default=now)

    key: Mapped[Key] = relationship(lazy="joined")
    note: Mapped[Note | None] = relationship(lazy="joined")


class Lesson(Row):
    __tablename__ = "lessons"

    label_id: Mapped[int] = mapped_column(ForeignKey("labels.id"), primary_key=True)
    model: Mapped[str] = mapped_column(ForeignKey("models.version"), primary_key=True)


class Round(Row):
    """One retraining, which its runner holds on a lease. It saw the labels up to `last_label`."""

    __tablename__ = "rounds"

    id: Mapped[int] = mapped_column(primary_key=True)
    trigger: Mapped[str]
    status: Mapped[str] = mapped_column(index=True)
    budget: Mapped[dict[str, Any] | None]
    lease_ends_at: Mapped[datetime | None]
    last_label: Mapped[int | None]
    parent: Mapped[str | None] = mapped_column(ForeignKey("models.version"))
    candidate: Mapped[str | None] = mapped_column(ForeignKey("models.version"))
    outcome: Mapped[str | None]
    promoted: Mapped[bool] = mapped_column(default=False)
    findings: Mapped[dict[str, Any]] = mapped_column(default=dict)
    created_at: Mapped[datetime] = mapped_column(default=now)
    finished_at: Mapped[datetime | None]


class DriftCheck(Row):
    """Of the samples up to `through`. It is `armed` from when it `sent` items to the queue until a round starts."""

    __tablename__ = "drift_checks"
    __table_args__ = (Index(None, "modality", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    modality: Mapped[str]
    through: Mapped[int] = mapped_column(_SERIAL)
    findings: Mapped[dict[str, Any]]
    sent: Mapped[int]
    armed: Mapped[bool] = mapped_column(index=True)
    created_at: Mapped[datetime] = mapped_column(default=now)


class Tally(Row):
    """How many uploads got each decision, so that no chart has to count the items."""

    __tablename__ = "tallies"

    day: Mapped[date] = mapped_column(primary_key=True)
    modality: Mapped[str] = mapped_column(primary_key=True)
    decision: Mapped[str] = mapped_column(primary_key=True)
    uploads: Mapped[int]


class Appeal(Row):
    __tablename__ = "appeals"

    id: Mapped[int] = mapped_column(primary_key=True)
    item_id: Mapped[str] = mapped_column(ForeignKey("items.id"), index=True)
    status: Mapped[str] = mapped_column(index=True)
    reason: Mapped[str | None]
    answer: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    decided_at: Mapped[datetime | None]


class AuditEntry(Row):
    """Append-only, and of ids alone. `key_id` is empty for the command line and for the service itself."""

    __tablename__ = "audit"

    id: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    key_id: Mapped[int | None] = mapped_column(ForeignKey("keys.id"), index=True)
    action: Mapped[str] = mapped_column(index=True)
    subject: Mapped[str] = mapped_column(index=True)
    detail: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)

    key: Mapped[Key | None] = relationship(lazy="joined")


class Webhook(Row):
    __tablename__ = "webhooks"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    url: Mapped[str]
    secret: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Delivery(Row):
    """Deleted once delivered. One that was given up has no `due_at`."""

    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "webhook_id", "due_at"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    webhook_id: Mapped[str] = mapped_column(ForeignKey("webhooks.id", ondelete="CASCADE"))
    item_id: Mapped[str] = mapped_column(ForeignKey("items.id"), index=True)
    event: Mapped[str]
    attempts: Mapped[int] = mapped_column(default=0)
    last_error: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    due_at: Mapped[datetime | None] = mapped_column(default=now)

    item: Mapped[Item] = relationship(lazy="joined")


class Purge(Row):
    """A content's folder that is to be removed. Files cannot join a transaction, so this row stands in for them."""

    __tablename__ = "purges"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    content_id: Mapped[str]
    sha256: Mapped[str | None]  # To find it in caches
    due_at: Mapped[datetime] = mapped_column(index=True)


class Setting(Row):
    __tablename__ = "settings"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[dict[str, Any]]
