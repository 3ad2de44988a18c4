"""Labels, appeals, and what may be done to an item."""

from typing import Annotated

from fastapi import Query

from fakesift.domain.errors import NotFoundError
from fakesift.domain.service import Role
from fakesift.store import erasure, queue, review, schema
from fakesift.store import labels as store_labels
from fakesift.store.items import exact_duplicates, find_item
from fakesift.store.paging import newest_first
from fakesift_services.api.guard import Caller, Running, router_for
from fakesift_services.api.views import item_view, label_view, page_view
from fakesift_services.schemas import (
    Appeal,
    AppealDecision,
    AppealQuery,
    Erasure,
    Job,
    Labelling,
    Name,
    NewAppeal,
    NewLabel,
    Number,
    Page,
)

submitters, reviewers, admins = (router_for(role, "review") for role in Role)


@reviewers.post("/v1/items/{id}/labels", status_code=201)
def add_label(id: Name, new: NewLabel, service: Running, key: Caller) -> Labelling:
    """The last label counts, and the earlier ones stay. After ten minutes, only another reviewer can change yours."""
    with service.database.writing() as session:
        labelling = store_labels.add_label(session, key, find_item(session, key, id), new.label, new.note)
    return label_view(labelling)


@reviewers.get("/v1/items/{id}/labels")
def labels(id: Name, service: Running, key: Caller) -> list[Labelling]:
    """Oldest first."""
    with service.database.reading() as session:
        return [label_view(one) for one in store_labels.label_history(session, find_item(session, key, id))]


@submitters.post("/v1/items/{id}/appeals", status_code=201)
def open_appeal(id: Name, new: NewAppeal, service: Running, key: Caller) -> Appeal:
    with service.database.writing() as session:
        return Appeal.model_validate(review.open_appeal(session, key, find_item(session, key, id), new.reason))


@submitters.get("/v1/appeals")
def appeals(query: Annotated[AppealQuery, Query()], service: Running, key: Caller) -> Page[Appeal]:
    wanted = review.appeals_visible_to(key).filter_by(**query.model_dump(exclude={"after", "limit"}, exclude_none=True))
    with service.database.reading() as session:
        page = newest_first(session, wanted, schema.Appeal.id, query.after, query.limit)
    return page_view(page, Appeal.model_validate)


@reviewers.post("/v1/appeals/{id}/decision")
def decide_appeal(id: Number, decision: AppealDecision, service: Running, key: Caller) -> Appeal:
    """Granting an appeal labels its item real."""
    with service.database.writing() as session:
        if not (appeal := session.scalar(review.appeals_visible_to(key).filter_by(id=id))):
            raise NotFoundError("No appeal that this key may see has that id.")
        item = find_item(session, key, appeal.item_id)
        review.decide_appeal(session, key, item, appeal, decision.granted, decision.answer)
    return Appeal.model_validate(appeal)


@reviewers.put("/v1/items/{id}/quarantine", status_code=204)
def quarantine(id: Name, service: Running, key: Caller) -> None:
    """Hide the item and its exact duplicates from all but admins, and keep them out of training."""
    with service.database.writing() as session:
        review.set_quarantine(session, key, find_item(session, key, id), True)


@admins.delete("/v1/items/{id}/quarantine", status_code=204)
def lift_quarantine(id: Name, service: Running, key: Caller) -> None:
    with service.database.writing() as session:
        review.set_quarantine(session, key, find_item(session, key, id), False)


@admins.put("/v1/items/{id}/hold", status_code=204)
def hold(id: Name, service: Running, key: Caller) -> None:
    """Keep the item from erasure and retention."""
    with service.database.writing() as session:
        review.set_hold(session, key, find_item(session, key, id), True)


@admins.delete("/v1/items/{id}/hold", status_code=204)
def lift_hold(id: Name, service: Running, key: Caller) -> None:
    with service.database.writing() as session:
        review.set_hold(session, key, find_item(session, key, id), False)


@admins.post("/v1/items/{id}/retry", status_code=202)
def retry(id: Name, service: Running, key: Caller) -> Job:
    """Queue a failed job again."""
    with service.database.writing() as session:
        queue.retry(session, key, find_item(session, key, id))
    with service.database.reading() as session:
        return item_view(find_item(session, key, id))


@admins.delete("/v1/items/{id}")
def erase(id: Name, service: Running, key: Caller, duplicates: bool = False) -> Erasure:
    """Erase an item for good, and with `duplicates` every other upload of the same file."""
    with service.database.writing() as session:
        item = find_item(session, key, id)
        chosen = exact_duplicates(session, item) if duplicates else [item]
        media_erased = [erasure.erase(session, key, one) for one in chosen][-1]
    service.purge()
    return Erasure(erased=[one.id for one in chosen], media_erased=media_erased)
