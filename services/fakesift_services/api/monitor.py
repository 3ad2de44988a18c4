"""Volume, measured error rates and drift."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import Query
from sqlalchemy import select

from fakesift.domain.classes import Modality
from fakesift.domain.service import Role
from fakesift.learning.audit_rates import audit_rates
from fakesift.store import monitoring, schema
from fakesift.store.paging import newest_first
from fakesift.store.tallies import tallies_of
from fakesift_services.api.guard import Running, router_for
from fakesift_services.api.review_queue import queue_state
from fakesift_services.api.views import page_view
from fakesift_services.loop.atlas import map_of
from fakesift_services.loop_schemas import DriftCheck, MapPoint, Monitor, NumberedQuery
from fakesift_services.schemas import Page

reviewers, admins = router_for(Role.REVIEWER, "monitor"), router_for(Role.ADMIN, "monitor")


@reviewers.get("/v1/monitor")
def monitor(service: Running, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Monitor:
    with service.database.reading() as session:
        rates = asdict(audit_rates(monitoring.answered_audits(session, days)))
        return Monitor.model_validate(rates | {"tallies": tallies_of(session, days), "queue": queue_state(session)})


@reviewers.get("/v1/drift")
def drift_checks(query: Annotated[NumberedQuery, Query()], service: Running) -> Page[DriftCheck]:
    with service.database.reading() as session:
        page = newest_first(session, select(schema.DriftCheck), schema.DriftCheck.id, query.after, query.limit)
    return page_view(page, _check_view)


@admins.post("/v1/drift")
async def check_drift(service: Running) -> list[DriftCheck]:
    """Check now what has come since the last check, for each modality that has had traffic."""
    curator = service.steward.curator
    return [_check_view(one) for kind in Modality if (one := await curator.run(curator.check_drift, kind, True))]


@reviewers.get("/v1/map")
async def item_map(service: Running, modality: Modality = Modality.IMAGE, by_class: bool = False) -> list[MapPoint]:
    """Recent items as points. Near ones look or sound alike or, `by_class`, are near in the triplet embedding."""
    return await service.steward.curator.run(map_of, service.database, service.files, modality, by_class)


def _check_view(check: schema.DriftCheck | dict[str, Any]) -> DriftCheck:
    return DriftCheck.model_validate(check if isinstance(check, dict) else vars(check) | check.findings)
