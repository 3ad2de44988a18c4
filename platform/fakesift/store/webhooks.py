"""Webhooks and their outbox. A delivery is recorded in the transaction that causes it, so none is lost."""

import base64
import secrets
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from fakesift.domain.errors import NotFoundError
from fakesift.store.audit import record
from fakesift.store.schema import Delivery, Key, Webhook, now

SECRET_PREFIX = "whsec_"
RETRIES_S = (2, 10, 60, 300, 1800, 7200, 6 * 3600, 16 * 3600, 24 * 3600)
_LEASE = timedelta(seconds=60)


def add_webhook(session: Session, by: Key, url: str) -> Webhook:
    session.add(webhook := Webhook(url=url, secret=SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()))
    session.flush()
    record(session, by, "webhook.added", webhook.id)
    return webhook


def all_webhooks(session: Session) -> Sequence[Webhook]:
    return session.scalars(select(Webhook).order_by(Webhook.created_at)).all()


def find_webhook(session: Session, webhook_id: str) -> Webhook:
    if not (webhook := session.get(Webhook, webhook_id)):
        raise NotFoundError("No webhook has that id.")
    return webhook


def remove_webhook(session: Session, by: Key, webhook: Webhook) -> None:
    session.delete(webhook)
    record(session, by, "webhook.removed", webhook.id)


def resend(session: Session, by: Key, webhook: Webhook) -> None:
    """Everything undelivered, now."""
    session.execute(update(Delivery).filter_by(webhook_id=webhook.id).values(due_at=now(), attempts=0))
    record(session, by, "webhook.resent", webhook.id)


def undelivered(session: Session, webhook: Webhook) -> tuple[int, int, str | None]:
    """How many wait, how many were given up, and what went wrong with the newest that failed."""
    own = Delivery.webhook_id == webhook.id
    count, waiting = session.execute(select(func.count(), func.count(Delivery.due_at)).where(own)).one()
    errors = select(Delivery.last_error).where(own, Delivery.last_error.is_not(None))
    return waiting, count - waiting, session.scalar(errors.order_by(Delivery.created_at.desc()).limit(1))


def announce(session: Session, event: str, item_ids: Sequence[str]) -> None:
    for webhook in all_webhooks(session):
        session.add_all(Delivery(webhook_id=webhook.id, item_id=item_id, event=event) for item_id in item_ids)


def webhooks_with_work(session: Session) -> Sequence[Webhook]:
    due = select(Delivery.id).where(Delivery.webhook_id == Webhook.id, Delivery.due_at <= now())
    return session.scalars(select(Webhook).where(due.exists())).all()


def claim_deliveries(session: Session, webhook: Webhook, most: int) -> Sequence[Delivery]:
    due = select(Delivery).where(Delivery.webhook_id == webhook.id, Delivery.due_at <= now())
    for delivery in (deliveries := session.scalars(due.order_by(Delivery.due_at).limit(most)).all()):
        delivery.due_at = now() + _LEASE
    return deliveries


def settle(session: Session, delivery_id: str, error: str | None) -> None:
    if not (delivery := session.get(Delivery, delivery_id)):
        return
    if not error:
        session.delete(delivery)
        return
    waits_s = RETRIES_S[delivery.attempts :]
    delivery.due_at = now() + timedelta(seconds=waits_s[0]) if waits_s else None
    delivery.attempts, delivery.last_error = delivery.attempts + 1, error
