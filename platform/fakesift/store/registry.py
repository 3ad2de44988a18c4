"""The models that the service has, and which of them is live."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from fakesift.domain.errors import ConflictError, NotFoundError
from fakesift.store.audit import record
from fakesift.store.policy import change_policy
from fakesift.store.queue import Terms, live_terms, set_terms
from fakesift.store.rescans import start_rescans
from fakesift.store.schema import Key, Labelling, Lesson, Model, now
from fakesift.store.selections import withdraw_choices

KEPT_CANDIDATES = 5


def install(session: Session, root: str, summary: dict[str, Any], trust: str) -> None:
    """At a start. A live model that was adapted from this bundle stays live."""
    live = session.scalar(select(Model).filter_by(live=True))
    if live and live.root == root:
        set_terms(session, Terms(live.version, root, trust))
        return
    model = session.merge(Model(version=root, root=root, live=False, replaced=None, kept=True, summary=summary))
    _make_live(session, None, model, trust, "model.activated")


def register(session: Session, version: str, parent: Model, summary: dict[str, Any], label_ids: Sequence[int]) -> Model:
    """The same labels give the same model, which is then known already."""
    if model := session.get(Model, version):
        model.kept = True
        return model
    session.add(model := Model(version=version, parent=parent.version, root=parent.root, live=False, summary=summary))
    session.flush()
    if label_ids:
        session.execute(insert(Lesson), [{"label_id": one, "model": version} for one in label_ids])
    return model


def promote(session: Session, by: Key | None, model: Model) -> None:
    terms = live_terms(session)
    if model.root != terms.root:
        raise ConflictError(f"Model {model.version} comes from another bundle. Start the service with that one.")
    if not model.kept:
        raise ConflictError(f"Model {model.version} was an old candidate, and has been deleted. Retrain.")
    if not model.live:
        model.replaced = terms.model
        _make_live(session, by, model, terms.trust, "model.promoted")


def roll_back(session: Session, by: Key | None) -> Model:
    """Automatic promotion stops, or the next round would bring back much the same model."""
    if not (replaced := (live := live_model(session)).replaced):
        raise ConflictError("The live model replaced no other, so there is nothing to roll back to.")
    live.replaced = None  # Or two models that replaced each other would take turns for ever.
    _make_live(session, by, earlier := find_model(session, replaced), live_terms(session).trust, "model.rolled_back")
    change_policy(session, by, auto_promote=False)
    return earlier


def live_model(session: Session) -> Model:
    return session.get_one(Model, live_terms(session).model)


def find_model(session: Session, version: str) -> Model:
    if not (model := session.get(Model, version)):
        raise NotFoundError("No model has that version.")
    return model


def all_models(session: Session, taught_by_item: str | None = None) -> Sequence[Model]:
    """Newest first. The labels of an erased or relabelled item still lead to the models that learned from them."""
    query = select(Model).order_by(Model.created_at.desc())
    if taught_by_item is not None:
        taught = select(Lesson.model).join(Labelling).where(Labelling.item_id == taught_by_item)
        query = query.where(Model.version.in_(taught))
    return session.scalars(query).all()


def lessons_of(session: Session, model: Model) -> Sequence[int]:
    return session.scalars(select(Lesson.label_id).filter_by(model=model.version)).all()


def discard_old_candidates(session: Session) -> list[str]:
    """The versions whose bundles are to be deleted. One that was ever live stays, to explain its reports."""
    unused = select(Model).filter_by(promoted_at=None, kept=True).where(Model.parent.is_not(None))
    old = session.scalars(unused.order_by(Model.created_at.desc()).offset(KEPT_CANDIDATES)).all()
    for model in old:
        model.kept = False
    return [model.version for model in old]


def _make_live(session: Session, by: Key | None, model: Model, trust: str, action: str) -> None:
    session.execute(update(Model).filter_by(live=True).values(live=False))
    model.live, model.promoted_at = True, now()
    set_terms(session, Terms(model.version, model.root, trust))
    start_rescans(session)
    withdraw_choices(session)
    record(session, by, action, model.version)
