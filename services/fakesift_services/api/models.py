"""The registry, retraining, and what governs it."""

from dataclasses import asdict
from typing import Annotated

import numpy as np
from fastapi import Query
from sqlalchemy import select
from sqlalchemy.orm import Session

from fakesift.domain.classes import Decision
from fakesift.domain.errors import NotFoundError
from fakesift.domain.service import Role, Trigger
from fakesift.models.thresholds import Budget, Thresholds
from fakesift.store import monitoring, registry, rounds, schema
from fakesift.store.paging import newest_first
from fakesift.store.policy import change_policy, policy_of
from fakesift.store.tallies import tallies_of
from fakesift_services.api.guard import Caller, Running, router_for
from fakesift_services.api.views import page_view
from fakesift_services.loop_schemas import Budgets, Forecast, NumberedQuery, Policy, PolicyChange, Round
from fakesift_services.schemas import Model, Name, Number, Page

reviewers, admins = router_for(Role.REVIEWER, "models"), router_for(Role.ADMIN, "models")
_FORECAST_DAYS = 7


@reviewers.get("/v1/models")
def models(service: Running, item_id: Name | None = None) -> list[Model]:
    """With `item_id`, those that learned from a label of that item, even one since overturned or erased."""
    with service.database.reading() as session:
        return [Model.model_validate(one) for one in registry.all_models(session, item_id)]


@reviewers.get("/v1/models/{version}/importance")
def importance(version: Name, service: Running) -> dict[str, float]:
    """How far each input moved the log-odds of its latest verdicts, on average. Empty if it has given none lately."""
    with service.database.reading() as session:
        return monitoring.feature_importance(session, registry.find_model(session, version).version)


@admins.post("/v1/models/{version}/promote")
def promote(version: Name, service: Running, key: Caller) -> Model:
    """Make it live, whatever the gate said."""
    with service.database.writing() as session:
        registry.promote(session, key, model := registry.find_model(session, version))
    return Model.model_validate(model)


@admins.post("/v1/models/rollback")
def roll_back(service: Running, key: Caller) -> Model:
    """Go back to the model that the live one replaced. This turns `auto_promote` off."""
    with service.database.writing() as session:
        return Model.model_validate(registry.roll_back(session, key))


@reviewers.get("/v1/rounds")
def list_rounds(query: Annotated[NumberedQuery, Query()], service: Running) -> Page[Round]:
    with service.database.reading() as session:
        page = newest_first(session, select(schema.Round), schema.Round.id, query.after, query.limit)
    return page_view(page, Round.model_validate)


@reviewers.get("/v1/rounds/{id}")
def one_round(id: Number, service: Running) -> Round:
    with service.database.reading() as session:
        if not (found := session.get(schema.Round, id)):
            raise NotFoundError("No round has that id.")
    return Round.model_validate(found)


@admins.post("/v1/rounds", status_code=202)
def retrain(service: Running, key: Caller) -> Round:
    """Retrain now."""
    with service.database.writing() as session:
        return Round.model_validate(rounds.request_round(session, key, Trigger.MANUAL))


@admins.put("/v1/budget", status_code=202)
def set_budget(wanted: Budgets, service: Running, key: Caller) -> Round:
    """The round makes a model that differs from the live one only in its thresholds, and promotes it."""
    with service.database.writing() as session:
        return Round.model_validate(rounds.request_round(session, key, Trigger.BUDGET, asdict(Budget(**dict(wanted)))))


@reviewers.get("/v1/budget/forecast")
def forecast(wanted: Annotated[Budgets, Query()], service: Running) -> Forecast:
    """From the volume of the past week, and the scores of each modality's latest items."""
    budget, found = Budget(**dict(wanted)), np.zeros(3)
    with service.database.reading() as session:
        tallies = tallies_of(session, _FORECAST_DAYS)
        days = (schema.now().date() - tallies[0].day).days + 1 if tallies else 1
        scored = [one for one in tallies if one.decision not in (Decision.ERROR, Decision.INCONCLUSIVE)]
        for modality, tail in registry.live_model(session).summary["tails"].items():
            if scores := monitoring.recent_scores(session, modality):
                limits = Thresholds.at(tail, budget)
                shares = (np.array(scores)[:, None] > [-1, limits.flag, limits.review]).mean(axis=0)
                found += shares * sum(one.uploads for one in scored if one.modality == modality) / days
    return Forecast(uploads=found[0], flagged=found[1], reviews=found[2])


@reviewers.get("/v1/policy")
def policy(service: Running) -> Policy:
    with service.database.reading() as session:
        return _policy(session)


@admins.patch("/v1/policy")
def set_policy(change: PolicyChange, service: Running, key: Caller) -> Policy:
    with service.database.writing() as session:
        change_policy(session, key, **change.model_dump(exclude_unset=True))
        return _policy(session)


def _policy(session: Session) -> Policy:
    state = {"next_scheduled": rounds.next_scheduled(session), "new_labels": rounds.new_labels(session)}
    return Policy.model_validate(asdict(policy_of(session)) | state)
