"""Whatever the order of uploads, claims, crashes and changes of model, each item ends once."""

import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from fakesift.domain.service import PENDING
from fakesift.store import queue, registry
from fakesift.store.schema import AuditEntry, Item, Scan
from stores import CLEAR, TERMS, Store

STEPS = ["upload", "repeat", "claim", "claim", "finish", "release", "crash", "lose leases", "change model"]


@settings(max_examples=30)
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 3)), min_size=5, max_size=40))
def test_every_accepted_item_ends_once(steps):
    with tempfile.TemporaryDirectory() as folder:
        store, accepted, claims = Store(f"sqlite:///{folder}/store", Path(folder, "media")), set(), []
        for step, choice in steps:
            held = claims[-1 - choice % len(claims)] if claims else None  # Perhaps long out of date
            if step in ("upload", "repeat"):
                accepted.add(store.accept(b"%d" % choice, idempotency_key=str(choice) if step == "repeat" else None).id)
            elif step == "claim":
                running = store.all(select(Scan.number).filter_by(status="running"))
                claims += filter(None, [claimed := store.claim()])
                assert not claimed or claimed.number not in running
            elif step == "lose leases":
                store.lose_leases()
            elif step == "change model":
                store.do(registry.install, f"model {choice % 2}", {}, TERMS.trust)
            elif held:
                ending = {
                    "finish": (queue.finish, CLEAR, None),
                    "release": (queue.release,),
                    "crash": (queue.count_crash, "it died"),
                }
                store.do(ending[step][0], held, *ending[step][1:])

        store.lose_leases()
        while claimed := store.claim():
            store.do(queue.finish, claimed, CLEAR, None)

        items = store.all(select(Item))
        endings = store.all(select(AuditEntry.subject).where(AuditEntry.action.in_(["scan.done", "scan.failed"])))
        store.database.engine.dispose()
    assert {item.id for item in items} == accepted
    assert not any(item.scan.status in PENDING for item in items)
    assert len(endings) == len(set(endings))
