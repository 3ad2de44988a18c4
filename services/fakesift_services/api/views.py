"""Rows as the API shows them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sqlalchemy.orm import Session

from fakesift.store import schema
from fakesift.store.claims import blind_group
from fakesift_services.schemas import AuditEntry, Item, Labelling, Page

Shown = TypeVar("Shown")


def item_viewer(session: Session, key: schema.Key) -> Callable[[schema.Item], Item]:
    """It leaves out the reports of the group that this key is auditing."""
    blind = blind_group(session, key)
    return lambda item: item_view(item, hidden=item.scan.content.group_id == blind)


def item_view(item: schema.Item, hidden: bool = False) -> Item:
    scan, content = item.scan, item.scan.content
    own = ("id", "external_id", "uploader_id", "created_at", "filename", "held")
    return Item.model_validate(
        {name: getattr(item, name) for name in own}
        | {
            "status": scan.status,
            "metadata": item.team_metadata,
            "finished_at": scan.finished_at and max(scan.finished_at, item.created_at),
            "report": scan.report | {"id": item.id, "path": item.filename} if scan.report and not hidden else None,
            "modality": scan.modality,
            "duration_s": scan.report and scan.report["duration_s"],
            "sha256": content.sha256,
            "size_bytes": content.size_bytes,
            "profile": scan.profile,
            "group": content.group_id,
            "reviewer_label": item.label,
            "quarantined": content.quarantined,
        }
    )


def label_view(row: schema.Labelling) -> Labelling:
    return Labelling.model_validate(vars(row) | {"note": row.note and row.note.text, "reviewer": row.key.name})


def audit_view(row: schema.AuditEntry) -> AuditEntry:
    return AuditEntry.model_validate(vars(row) | {"key_name": row.key and row.key.name})


def page_view(page: tuple[Sequence[Any], bool], view: Callable[[Any], Shown]) -> Page[Shown]:
    rows, more = page
    return Page(items=[view(row) for row in rows], next=str(rows[-1].id) if more else None)
