"""The review queue, the registry and rounds in the store, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import count

import pytest
from sqlalchemy import select, update

from fakesift import Modality
from fakesift.domain.errors import ConflictError, FakesiftError
from fakesift.domain.service import Reason, Role, Trigger
from fakesift.store import (
    claims,
    drift_checks,
    erasure,
    keys,
    labels,
    queue,
    registry,
    rescans,
    review,
    rounds,
    selections,
)
from fakesift.store.files import original_of
from fakesift.store.policy import change_policy
from fakesift.store.schema import AuditEntry, Item, Round, Sample, Scan, Selection, Setting, now
from stores import CLEAR

_serials = count()


def set_policy(store, **changes):
    store.do(lambda session: change_policy(session, None, **changes))


def finish(store, decision="flag", score=0.9):
    store.do(queue.finish, store.claim(), CLEAR | {"decision": decision, "score": score}, None, b"sketch")


def scanned(store, decision="flag", score=0.9, content=None):
    item = store.accept(content or b"%d" % next(_serials))
    finish(store, decision, score)
    return item


def queued(store, number, reason=Reason.RISK):
    set_policy(store, audit_share=0)
    items = [scanned(store) for _ in range(number)]
    store.do(selections.draw_audits)
    store.do(selections.enqueue, [one.scan.content_id for one in items], reason)
    return items


def reviewer(store):
    return store.do(keys.create_key, None, f"reviewer {next(_serials)}", Role.REVIEWER)[0]


def decide(store, key, entry, label):
    def step(session):
        held = claims.held_entry(session, key, entry.id)
        claims.decide(session, key, held, label, None, claims.unlabelled_duplicates(session, held.item))

    store.do(step)


def label(store, key, item, name):
    store.do(lambda session: labels.add_label(session, key, session.get(Item, item.number), name))


def standing(store):
    return store.all(select(Item.label).order_by(Item.number))


def adapted(store, version, lessons=()):
    return store.do(lambda session: registry.register(session, version, registry.live_model(session), {}, lessons))


def promote(store, version):
    store.do(lambda session: registry.promote(session, None, registry.find_model(session, version)))


def test_racing_reviewers_never_get_the_same_item_and_stop_at_the_capacity(store):
    queued(store, 10), set_policy(store, daily_capacity=6)
    people = [reviewer(store) for _ in range(8)]

    with ThreadPoolExecutor(8) as pool:
        first, again = (list(pool.map(lambda key: store.do(claims.claim_next, key), people)) for _ in range(2))

    assert len({one.item_id for one in first if one}) == len([one for one in first if one]) == 6
    assert [one and one.id for one in again] == [one and one.id for one in first]


def test_claim_that_ran_out_passes_to_another_reviewer(store):
    queued(store, 1)
    slow, quick = reviewer(store), reviewer(store)
    entry = store.do(claims.claim_next, slow)
    assert store.do(claims.claim_next, quick) is None

    store.execute(update(Selection).values(claim_ends_at=now() - timedelta(seconds=1)))

    assert store.do(claims.claim_next, quick).id == entry.id
    with pytest.raises(ConflictError, match="claim ran out"):
        decide(store, slow, entry, "real")


def test_one_decision_covers_duplicates_and_can_be_undone(store):
    first, _ = queued(store, 2)
    store.accept(store.files.read(original_of(first.scan.content_id)))
    entry = store.do(claims.claim_next, key := reviewer(store))

    decide(store, key, entry, "cloned")
    assert (standing(store), len(store.do(labels.labelled_contents, "first", 9))) == (["cloned", None, "cloned"], 1)
    assert (store.do(claims.claim_next, key).id != entry.id, store.do(rounds.new_labels)) == (True, 1)
    store.do(claims.undo, key)

    assert (standing(store), store.do(claims.claim_next, key).id) == ([None] * 3, entry.id)
    with pytest.raises(ConflictError, match="no decision"):
        store.do(claims.undo, key)


def test_skipped_and_unsure_items_go_to_another_reviewer(store):
    queued(store, 2)
    one, other = reviewer(store), reviewer(store)
    skipped = store.do(claims.claim_next, one)
    store.do(lambda session: claims.skip(session, one, claims.held_entry(session, one, skipped.id)))
    decide(store, one, unsure := store.do(claims.claim_next, one), "unsure")

    assert store.do(claims.claim_next, one) is None
    second = store.do(claims.claim_next, other)
    assert (second.item_id, second.reason) == (unsure.item_id, "second_opinion")
    decide(store, other, second, "unsure")
    assert store.do(claims.claim_next, other).id == skipped.id


def test_overturning_a_label_takes_a_second_reviewer(store, monkeypatch):
    item, one, other = scanned(store), reviewer(store), reviewer(store)
    label(store, one, item, "real"), label(store, one, item, "deepfake")
    monkeypatch.setattr(labels, "UNDO", timedelta())

    with pytest.raises(ConflictError, match="another reviewer"):
        label(store, one, item, "real")
    label(store, one, item, "deepfake")
    with pytest.raises(ConflictError, match="another reviewer"):
        label(store, one, item, "real")
    store.to_item(selections.ask_second_opinion, item)
    assert (store.do(claims.claim_next, one), store.do(labels.labelled_contents, "first", 9)) == (None, [])
    decide(store, other, store.do(claims.claim_next, other), "real")

    assert [one.label for one in store.do(labels.labelled_contents, "first", 9)] == ["real"]


def test_audits_keep_their_chance_by_band_and_come_at_their_share(store, monkeypatch):
    monkeypatch.setattr(selections._chance, "random", lambda: 0)
    risky = queued(store, 8)
    set_policy(store, daily_capacity=10, audit_share=0.25)
    for _ in range(20):
        scanned(store, "clear", 0.1)
    scanned(store)
    store.do(selections.draw_audits)

    chances = {
        (one.decision, round(one.probability, 3)) for one in store.all(select(Selection).filter_by(reason="audit"))
    }
    assert chances == {("clear", 0.05), ("flag", round(1 / (len(risky) + 1), 3))}
    key, reasons = reviewer(store), []
    while entry := store.do(claims.claim_next, key):
        assert bool(store.do(claims.blind_group, key)) == (entry.reason == "audit")
        decide(store, key, entry, "real")
        reasons.append(entry.reason[0])
    assert "".join(reasons) == "rrrarrrarr"


def test_riskiest_come_first_and_erased_or_quarantined_items_leave(store):
    set_policy(store, audit_share=0)
    verdicts = ("clear", 0.6), ("review", 0.9), ("flag", 0.85), ("flag", 0.99), ("flag", 0.95)
    _, doubtful, flagged, erased, hidden = (scanned(store, *one) for one in verdicts)
    store.do(selections.draw_audits)
    store.do(selections.enqueue, store.do(selections.riskiest, 9), Reason.RISK)

    store.to_item(erasure.erase, erased), store.to_item(review.set_quarantine, hidden, True)

    given = [store.do(claims.claim_next, reviewer(store)) for _ in range(3)]
    assert [one and one.item_id for one in given] == [flagged.id, doubtful.id, None]
    assert len(store.all(select(Sample))) == 4


def test_promotion_rescans_recent_items_last_and_rollback_restores_their_reports(store):
    old, recent = scanned(store, "clear", 0.1), scanned(store, "clear", 0.1)
    store.execute(update(Item).filter_by(id=old.id).values(created_at=now() - timedelta(8)))
    adapted(store, "second"), promote(store, "second")
    while store.do(rescans.continue_rescans):
        pass
    store.accept(b"fresh", most_waiting=1)

    def reports():
        return [(one.scan.model, one.scan.decision) for one in store.all(select(Item).order_by(Item.number))]

    finish(store, "review")
    assert reports() == [("first", "clear"), ("first", "clear"), ("second", "review")]
    finish(store, "flag")
    assert reports() == [("first", "clear"), ("second", "flag"), ("second", "review")]
    assert store.all(select(AuditEntry.subject).filter_by(action="scan.changed")) == [recent.id]

    assert store.do(registry.roll_back, None).version == "first"
    store.do(rescans.continue_rescans), finish(store, "clear")
    assert (reports(), store.claim()) == ([("first", "clear")] * 3, None)
    with pytest.raises(ConflictError, match="nothing to roll back"):
        store.do(registry.roll_back, None)


def test_promotion_returns_the_old_models_choices_to_the_pool(store):
    _, unclaimed = queued(store, 2)
    held = store.do(claims.claim_next, key := reviewer(store))

    adapted(store, "second"), promote(store, "second")

    assert (store.do(claims.claim_next, key).id, store.do(claims.claim_next, store.key)) == (held.id, None)
    assert store.do(selections.riskiest, 9) == [unclaimed.scan.content_id]


def test_restart_keeps_an_adapted_model_and_another_bundle_rescans_old_labelled_items(store):
    item, _ = scanned(store), scanned(store)
    label(store, store.key, item, "real")
    store.execute(update(Item).values(created_at=now() - timedelta(90)))
    adapted(store, "second"), promote(store, "second")

    store.do(registry.install, "first", {}, "nobody")
    assert store.do(queue.live_terms).model == "second"
    store.do(registry.install, "other", {}, "nobody")
    store.do(rescans.continue_rescans)

    assert store.all(select(Scan.content_id).filter_by(root="other")) == [item.scan.content_id]
    with pytest.raises(ConflictError, match="another bundle"):
        promote(store, "second")


def test_models_that_learned_from_an_erased_item_are_listed_and_old_candidates_go(store):
    label(store, store.key, item := scanned(store), "real")
    adapted(store, "taught", [one.label_id for one in store.do(labels.labelled_contents, "first", 9)])
    for number in range(registry.KEPT_CANDIDATES):
        adapted(store, str(number))

    store.to_item(erasure.erase, item)

    assert [one.version for one in store.do(registry.all_models, item.id)] == ["taught"]
    assert (store.do(labels.labelled_contents, "first", 9), store.do(registry.discard_old_candidates)) == (
        [],
        ["taught"],
    )


def test_each_trigger_starts_one_round(store):
    def due():
        store.do(rescans.continue_rescans), store.do(rounds.request_due_round)
        if started := store.do(rounds.start_round):
            store.do(lambda session: rounds.finish_round(session, session.get(Round, started.id), {}))
        return started and started.trigger

    def pass_a_day():
        then = {"schedule": "0 3 * * *", "at": (now() - timedelta(1)).isoformat()}
        store.execute(update(Setting).filter_by(name="scheduled").values(value=then))

    set_policy(store, labels_to_retrain=2, audit_share=0)
    label(store, store.key, scanned(store), "real")
    assert due() is None
    pass_a_day()
    assert (due(), pass_a_day(), due()) == ("schedule", None, None)
    label(store, store.key, scanned(store), "real"), label(store, store.key, scanned(store), "real")
    assert (due(), due()) == ("labels", None)

    set_policy(store, labels_to_retrain=None)
    novel = [scanned(store) for _ in range(2)]
    store.do(selections.draw_audits)
    store.do(drift_checks.record_check, Modality.IMAGE, 9, {"drifted": True}, [one.scan.content_id for one in novel])
    label(store, store.key, novel[0], "real")
    assert due() is None
    label(store, store.key, novel[1], "real")
    assert (due(), due()) == ("drift", None)


def test_one_round_runs_at_a_time_and_a_lost_one_fails(store):
    store.do(rounds.request_round, None, Trigger.MANUAL)
    lost = store.do(rounds.start_round)
    assert len({store.do(rounds.request_round, None, Trigger.MANUAL).id for _ in range(2)}) == 1
    assert store.do(rounds.start_round) is None

    store.execute(update(Round).values(lease_ends_at=now() - timedelta(seconds=1)))

    assert (store.do(rounds.start_round).id, store.do(rounds.still_running, lost)) == (lost.id + 1, None)


@pytest.mark.parametrize("schedule", ["", "nightly", "* * * * * *", "61 * * * *", "0 0 30 2 *"])
def test_schedule_that_cron_would_not_run_is_refused(store, schedule):
    with pytest.raises(FakesiftError, match="not like cron"):
        set_policy(store, schedule=schedule)
