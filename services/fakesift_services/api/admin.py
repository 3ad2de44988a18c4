"""Keys, webhooks, retention and the audit log."""

from typing import Annotated

from fastapi import Query
from sqlalchemy import select

from fakesift.domain.service import Role
from fakesift.store import erasure, keys, schema, webhooks
from fakesift.store.paging import newest_first
from fakesift_services.api.guard import Caller, Running, router_for
from fakesift_services.api.views import audit_view, page_view
from fakesift_services.schemas import (
    AuditEntry,
    AuditQuery,
    CreatedKey,
    CreatedWebhook,
    Key,
    Name,
    NewKey,
    NewWebhook,
    Number,
    Page,
    RateLimit,
    Retention,
    Webhook,
)

router = router_for(Role.ADMIN, "admin")


@router.get("/v1/keys")
def list_keys(service: Running) -> list[Key]:
    with service.database.reading() as session:
        return [Key.model_validate(one) for one in keys.all_keys(session)]


@router.post("/v1/keys", status_code=201)
def create_key(new: NewKey, service: Running, key: Caller) -> CreatedKey:
    """The secret is shown only here."""
    with service.database.writing() as session:
        created, secret = keys.create_key(session, key, new.name, new.role, new.requests_a_minute)
    return CreatedKey(**dict(Key.model_validate(created)), secret=secret)


@router.patch("/v1/keys/{id}")
def limit_key(id: Number, limit: RateLimit, service: Running, key: Caller) -> Key:
    with service.database.writing() as session:
        keys.limit_key(session, key, limited := keys.key_numbered(session, id), limit.requests_a_minute)
    return Key.model_validate(limited)


@router.delete("/v1/keys/{id}", status_code=204)
def revoke_key(id: Number, service: Running, key: Caller) -> None:
    with service.database.writing() as session:
        keys.revoke_key(session, key, keys.key_numbered(session, id))


@router.get("/v1/webhooks")
def list_webhooks(service: Running) -> list[Webhook]:
    with service.database.reading() as session:
        states = [(one, *webhooks.undelivered(session, one)) for one in webhooks.all_webhooks(session)]
    return [
        Webhook(id=one.id, url=one.url, created_at=one.created_at, waiting=waiting, given_up=given_up, last_error=error)
        for one, waiting, given_up, error in states
    ]


@router.post("/v1/webhooks", status_code=201)
def add_webhook(new: NewWebhook, service: Running, key: Caller) -> CreatedWebhook:
    """The secret that signs its calls is shown only here."""
    with service.database.writing() as session:
        return CreatedWebhook.model_validate(webhooks.add_webhook(session, key, str(new.url)))


@router.post("/v1/webhooks/{id}/resend", status_code=204)
def resend(id: Name, service: Running, key: Caller) -> None:
    """Try again now all that it has not received, even what was given up."""
    with service.database.writing() as session:
        webhooks.resend(session, key, webhooks.find_webhook(session, id))


@router.delete("/v1/webhooks/{id}", status_code=204)
def remove_webhook(id: Name, service: Running, key: Caller) -> None:
    with service.database.writing() as session:
        webhooks.remove_webhook(session, key, webhooks.find_webhook(session, id))


@router.get("/v1/retention")
def retention(service: Running) -> Retention:
    with service.database.reading() as session:
        return Retention(days=erasure.retention_days(session))


@router.put("/v1/retention")
def set_retention(wanted: Retention, service: Running, key: Caller) -> Retention:
    """Older items are erased within moments, unless they are held, appealed or not yet scanned."""
    with service.database.writing() as session:
        erasure.set_retention(session, key, wanted.days)
    return wanted


@router.get("/v1/audit")
def audit(query: Annotated[AuditQuery, Query()], service: Running) -> Page[AuditEntry]:
    wanted = select(schema.AuditEntry).filter_by(**query.model_dump(exclude={"after", "limit"}, exclude_none=True))
    with service.database.reading() as session:
        return page_view(newest_first(session, wanted, schema.AuditEntry.id, query.after, query.limit), audit_view)
