"""The models that the service has used."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from fakesift.store.audit import record
from fakesift.store.schema import Model


def make_live(session: Session, version: str, summary: dict[str, Any]) -> None:
    if (known := session.get(Model, version)) and known.live:
        return
    session.execute(update(Model).values(live=False))
    session.merge(Model(version=version, live=True, summary=summary))
    record(session, None, "model.activated", version)


def all_models(session: Session) -> Sequence[Model]:
    return session.scalars(select(Model).order_by(Model.created_at.desc())).all()
