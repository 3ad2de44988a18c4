"""Pages that cost the same however deep they lie, and do not shift as rows are added."""

from collections.abc import Sequence
from typing import Any, TypeVar

from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

Listed = TypeVar("Listed")


def newest_first(
    session: Session, query: Select[Listed], order: InstrumentedAttribute[int], before: Any, limit: int
) -> tuple[Sequence[Listed], bool]:
    """The rows whose `order` is under `before`, and whether more follow."""
    query = query if before is None else query.where(order < before)
    rows = session.scalars(query.order_by(order.desc()).limit(limit + 1)).all()
    return rows[:limit], len(rows) > limit
