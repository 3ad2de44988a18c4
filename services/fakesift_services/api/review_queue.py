"""The review queue."""

from sqlalchemy.orm import Session

from fakesift.domain.service import Role
from fakesift.learning.likeness import show_other_faces
from fakesift.models.sketch import Sketch
from fakesift.store import claims, monitoring, schema, selections
from fakesift.store.items import find_item
from fakesift.store.policy import policy_of
from fakesift.store.samples import specimens
from fakesift_services.api.guard import Caller, Running, router_for
from fakesift_services.api.views import item_viewer
from fakesift_services.loop_schemas import QueueState, Task, Turn, Verdict
from fakesift_services.schemas import Name, Number

router = router_for(Role.REVIEWER, "queue")
_DUPLICATES_SHOWN = 10
_MOST_SCORE_APART = 0.2


@router.get("/v1/queue")
def queue(service: Running) -> QueueState:
    with service.database.reading() as session:
        return queue_state(session)


@router.post("/v1/queue/claims")
async def claim(service: Running, key: Caller) -> Turn:
    """The next item, which no other reviewer gets until the claim ends. Asking again renews the same claim."""
    await service.steward.claim_for(key)
    return await service.rows.read(_turn, key)


@router.post("/v1/queue/{id}/decision", status_code=204)
def decide(id: Number, verdict: Verdict, service: Running, key: Caller) -> None:
    """Label the item, and its duplicates with it."""
    with service.database.writing() as session:
        entry = claims.held_entry(session, key, id)
        others = _covered(session, entry.item) if verdict.with_duplicates else []
        claims.decide(session, key, entry, verdict.label, verdict.note, others)


@router.post("/v1/queue/{id}/skip", status_code=204)
def skip(id: Number, service: Running, key: Caller) -> None:
    """Leave it to the other reviewers."""
    with service.database.writing() as session:
        claims.skip(session, key, claims.held_entry(session, key, id))


@router.post("/v1/queue/undo", status_code=204)
def undo(service: Running, key: Caller) -> None:
    """Withdraw your last decision of the past ten minutes. Your next claim is that item again."""
    with service.database.writing() as session:
        claims.undo(session, key)


@router.post("/v1/items/{id}/second-opinion", status_code=204)
def second_opinion(id: Name, service: Running, key: Caller) -> None:
    """Queue a labelled item for a reviewer other than the one who labelled it. It teaches nothing meanwhile."""
    with service.database.writing() as session:
        selections.ask_second_opinion(session, key, find_item(session, key, id))


def queue_state(session: Session) -> QueueState:
    waiting, since = monitoring.suspects_waiting(session)
    entries = claims.count_by_reason(session, claims.open_entries())
    return QueueState.model_validate(_today(session) | {"entries": entries, "waiting": waiting, "waiting_since": since})


def _today(session: Session) -> dict[str, int]:
    return {
        "daily_capacity": policy_of(session).daily_capacity,
        "decided_today": claims.answered_today(session).total(),
    }


def _turn(session: Session, key: schema.Key) -> Turn:
    if not (entry := claims.claim_of(session, key)):
        return Turn(task=None, **_today(session))
    others, view = _covered(session, entry.item), item_viewer(session, key)
    shown = {"duplicates": list(map(view, others[:_DUPLICATES_SHOWN])), "duplicate_count": len(others)}
    return Turn(task=Task.model_validate(vars(entry) | shown | {"item": view(entry.item)}), **_today(session))


def _covered(session: Session, item: schema.Item) -> list[schema.Item]:
    """A forgery often has its original's perceptual hash, so the model must see the two alike as well."""
    others, own = claims.unlabelled_duplicates(session, item), item.scan.content_id
    alike, contents = {own}, {own, *(one.scan.content_id for one in others)}
    if len(contents) > 1:
        found = specimens(session, item.scan.root, schema.Sample.content_id.in_(contents), most=len(contents))
        if own in (sketches := {one.content_id: Sketch.from_bytes(one.sketch) for one in found}):
            swapped = show_other_faces(sketches[own], list(sketches.values()))
            near = (abs(one.score - (item.scan.score or 0)) <= _MOST_SCORE_APART for one in found)
            alike |= {
                content for content, other, same in zip(sketches, swapped, near, strict=True) if same and not other
            }
    return [one for one in others if one.scan.content_id in alike]
