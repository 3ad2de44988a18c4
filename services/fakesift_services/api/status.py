"""How the service is, and who is asking."""

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from fakesift.domain.classes import Modality
from fakesift.domain.errors import StoreError
from fakesift.domain.service import Role
from fakesift.store import queue
from fakesift.store.schema import now
from fakesift_services.api.guard import Caller, Running, router_for
from fakesift_services.schemas import Key
from fakesift_services.service import metrics

anyone = APIRouter(tags=["status"])
submitters, reviewers = router_for(Role.SUBMITTER, "status"), router_for(Role.REVIEWER, "status")


@anyone.get("/healthz")
def health(service: Running) -> dict[str, str]:
    """Succeeds while scans can be served. It needs no key."""
    if down := sorted(service.dispatcher.down):
        raise HTTPException(503, f"The workers for {' and '.join(down)} are restarting.")
    try:
        service.database.check()
    except StoreError as error:  # Its words name hosts, and this caller may be anyone.
        raise HTTPException(503, "The database is unavailable.") from error
    return {"status": "ok"}


@submitters.get("/v1/me")
def me(key: Caller) -> Key:
    return Key.model_validate(key)


@reviewers.get("/metrics", response_class=Response)
def prometheus(service: Running) -> Response:
    with service.database.reading() as session:
        backlog = queue.backlog(session)
    for modality in Modality:
        count, since = backlog.get(modality, (0, None))
        metrics.PENDING.labels(modality).set(count)
        metrics.OLDEST_SECONDS.labels(modality).set((now() - since).total_seconds() if since else 0)
    return Response(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
