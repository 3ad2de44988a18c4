"""Who did what. An entry holds ids and choices, never a file's name or anyone's words."""

from sqlalchemy.orm import Session

from fakesift.store.schema import AuditEntry, Key


def record(session: Session, /, by: Key | None, action: str, subject: object, **detail: object) -> None:
    session.add(AuditEntry(key_id=by.id if by else None, action=action, subject=str(subject), detail=detail))
