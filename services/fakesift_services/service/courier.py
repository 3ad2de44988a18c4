"""Calling webhooks, signed as the Standard Webhooks specification says."""

import asyncio
import base64
import hmac
import json
import logging
import time
from functools import partial

import httpx2

from fakesift.store import webhooks
from fakesift.store.database import Database
from fakesift.store.schema import Delivery, Webhook
from fakesift_services.service import metrics
from fakesift_services.service.logs import log
from fakesift_services.service.loops import AsyncDatabase, forever, through_outages

_POLL_S = 0.5
_TIMEOUT_S = 10
_AT_ONCE = 8  # To one address


class Courier:
    """Each webhook has a task of its own, so a dead one delays no other."""

    def __init__(self, database: Database) -> None:
        self._rows = AsyncDatabase(database)
        self._rounds: dict[str, asyncio.Task[None]] = {}
        self._client = httpx2.AsyncClient(follow_redirects=False, timeout=None)

    async def run(self) -> None:
        async with self._client:
            try:
                await forever(self._start_rounds, _POLL_S)
            finally:
                for task in self._rounds.values():
                    task.cancel()

    async def _start_rounds(self) -> None:
        self._rounds = {webhook_id: task for webhook_id, task in self._rounds.items() if not task.done()}
        for webhook in await self._rows.read(webhooks.webhooks_with_work):
            if webhook.id not in self._rounds:
                self._rounds[webhook.id] = asyncio.create_task(through_outages(partial(self._round, webhook)))

    async def _round(self, webhook: Webhook) -> None:
        while deliveries := await self._rows.write(webhooks.claim_deliveries, webhook, _AT_ONCE):
            errors = await asyncio.gather(*(self._call(webhook, delivery) for delivery in deliveries))
            for delivery, error in zip(deliveries, errors, strict=True):
                metrics.DELIVERIES.labels("failed" if error else "delivered").inc()
                if error:
                    log("webhook failed", logging.WARNING, webhook=webhook.id, delivery=delivery.id, cause=error)
                await self._rows.write(webhooks.settle, delivery.id, error)

    async def _call(self, webhook: Webhook, delivery: Delivery) -> str | None:
        """What went wrong, if anything did. The answer's body is never read."""
        body, sent_at = _body(delivery), str(int(time.time()))
        key = base64.b64decode(webhook.secret.removeprefix(webhooks.SECRET_PREFIX))
        signature = base64.b64encode(hmac.digest(key, f"{delivery.id}.{sent_at}.{body}".encode(), "sha256")).decode()
        headers = {
            "content-type": "application/json",
            "webhook-id": delivery.id,
            "webhook-timestamp": sent_at,
            "webhook-signature": f"v1,{signature}",
        }
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                async with self._client.stream("POST", webhook.url, content=body, headers=headers) as response:
                    return None if response.is_success else f"HTTP {response.status_code}"
        except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
            return type(error).__name__


def _body(delivery: Delivery) -> str:
    """Made when it is sent, so that the outbox holds nothing to erase."""
    item, report = delivery.item, delivery.item.scan.report or {}
    about = {"id": item.id, "external_id": item.external_id, "uploader_id": item.uploader_id}
    verdict = {name: report.get(name) for name in ("decision", "label", "score", "model", "error")}
    data = about | {"status": item.scan.status, **verdict, "reviewer_label": item.label}
    return json.dumps({"type": delivery.event, "timestamp": delivery.created_at.isoformat(), "data": data})
