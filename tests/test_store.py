"""The store alone, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import exc, select, text, update

from fakesift import Modality
from fakesift.domain.errors import OverloadError, StoreError
from fakesift.domain.limits import MOST_BITS_APART
from fakesift.store import erasure, labels, queue, registry, review, webhooks
from fakesift.store.database import Database
from fakesift.store.duplicates import join_group
from fakesift.store.files import features_of
from fakesift.store.intake import Intake
from fakesift.store.schema import AuditEntry, Content, Delivery, Item, Purge, Row, Scan, now
from stores import CLEAR


def test_migrations_build_the_schema(store):
    with store.database.reading() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Row.metadata) == []


def test_numbers_go_on_past_32_bits(store):
    store.accept(b"first")
    if store.url.startswith("sqlite"):
        store.execute(text(f"INSERT INTO audit VALUES ({2**31}, NULL, '', '', '{{}}', '2027-01-01')"))
    else:
        for name in ("scans_number", "items_number", "audit_id"):
            store.execute(text(f"SELECT setval('{name}_seq', {2**31})"))

    item = store.accept(b"second")

    assert store.all(select(Item.scan_number).filter_by(id=item.id)) == [item.scan.number]
    assert max(store.all(select(AuditEntry.id))) > 2**31


def test_database_of_a_newer_release_is_left_alone(store):
    store.execute(text("UPDATE alembic_version SET version_num = '999'"))

    with pytest.raises(StoreError, match="newer fakesift"):
        Database(store.url)


@pytest.mark.parametrize("change", ["DELETE FROM {}", "UPDATE {} SET key_id = key_id"])
def test_labels_and_audit_log_are_append_only(store, change):
    store.to_item(labels.add_label, store.accept(b"one"), "real")

    for table in ("labels", "audit"):
        with pytest.raises(exc.DBAPIError, match="append-only"):
            store.execute(text(change.format(table)))


def test_racing_uploads_of_one_file_share_one_copy_and_one_scan(store):
    with ThreadPoolExecutor(8) as pool:
        items = list(pool.map(lambda n: store.accept(b"same", idempotency_key=str(n % 4)), range(16)))

    assert (len({item.id for item in items}), len(store.all(select(Scan))), store.kept()) == (4, 1, [b"same"])


def test_racing_workers_never_get_the_same_job(store):
    for number in range(20):
        store.accept(bytes([number]))

    def work(database):
        with database.writing() as session:
            return queue.claim(session, Modality.IMAGE)

    with ThreadPoolExecutor(4) as pool:
        claims = list(pool.map(work, [Database(store.url) for _ in range(4)] * 6))

    assert sorted(one.number for one in claims if one) == list(range(1, 21))


def test_waiting_caller_goes_first_and_a_full_queue_refuses(store):
    items = [store.accept(b"old"), store.accept(b"new"), store.accept(b"urgent", patient=False)]

    with pytest.raises(OverloadError, match="queue is full"):
        store.accept(b"more", most_waiting=3)
    assert [store.claim().number for _ in items] == [items[n].scan.number for n in (2, 0, 1)]
    assert store.kept() == [b"new", b"old", b"urgent"]


def test_worker_that_lost_its_lease_cannot_finish(store):
    store.accept(b"one")
    stale = store.claim()
    store.lose_leases()
    current = store.claim()

    store.do(queue.finish, stale, CLEAR | {"score": 0.9}, None)
    store.do(queue.finish, current, CLEAR, None)
    store.do(queue.count_crash, stale, "late")

    assert [(one.status, one.score, one.crashes) for one in store.all(select(Scan))] == [("done", 0.1, 0)]


def test_job_that_always_takes_the_service_down_is_given_up(store):
    store.accept(b"one")

    for _ in range(queue.MOST_ATTEMPTS):
        assert store.claim()
        store.lose_leases()

    assert (store.claim(), store.all(select(Scan.status))) == (None, ["failed"])


def test_waiting_jobs_pass_to_a_new_model(store):
    store.do(registry.install, "second", {}, "nobody")
    store.accept(b"known")
    store.do(queue.finish, store.claim(), CLEAR, None)
    store.do(registry.install, "first", {}, "nobody")
    store.accept(b"known"), store.accept(b"new")

    store.do(registry.install, "second", {}, "nobody")

    scans = [(one.scan.model, one.scan.status) for one in store.all(select(Item).order_by(Item.number))]
    assert scans == [("second", "done"), ("second", "done"), ("second", "queued")]


def test_file_whose_job_was_never_recorded_is_removed(store, monkeypatch):
    monkeypatch.setattr(Intake, "_add_item", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        store.accept(b"orphan")
    assert store.kept() == [b"orphan"]  # Another process might still be about to record it.

    store.execute(update(Purge).values(due_at=now()))

    assert (store.kept(), store.all(select(Content))) == ([], [])


def test_features_that_arrive_after_erasure_are_not_kept(store):
    item, claimed = store.accept(b"one"), store.claim()
    store.to_item(erasure.erase, item)
    assert store.kept() == []

    erasure.keep_derived(store.database, store.files, claimed.content_id, features_of(claimed.content_id, "m"), b"f")
    store.do(queue.finish, claimed, CLEAR, None)

    assert (store.kept(), store.all(select(Scan))) == ([], [])


def test_retention_spares_the_young_the_held_the_appealed_and_the_unscanned(store):
    _, held, appealed, young = (store.accept(name) for name in (b"old", b"held", b"appealed", b"young"))
    while claimed := store.claim():
        store.do(queue.finish, claimed, CLEAR, None)
    store.accept(b"unscanned")
    store.to_item(review.set_hold, held, True)
    store.to_item(review.open_appeal, appealed, "mine")
    store.execute(update(Item).where(Item.id != young.id).values(created_at=now() - timedelta(31)))
    assert store.do(erasure.expire) == 0

    store.do(erasure.set_retention, store.key, 30)

    assert (store.do(erasure.expire), store.kept()) == (1, [b"appealed", b"held", b"unscanned", b"young"])


def test_unsure_erased_and_quarantined_items_do_not_train(store):
    sure, unsure, erased, hidden = items = [store.accept(bytes([number])) for number in range(4)]
    for item in items:
        store.to_item(labels.add_label, item, "deepfake")
    store.to_item(labels.add_label, unsure, "unsure")
    store.to_item(erasure.erase, erased)
    store.to_item(review.set_quarantine, hidden, True)

    assert [item.id for item in store.all(labels.trainable_items())] == [sure.id]


def test_webhook_is_given_up_and_can_be_sent_again(store):
    webhook = store.do(webhooks.add_webhook, store.key, "http://127.0.0.1/hook")
    store.to_item(labels.add_label, store.accept(b"one"), "real")
    (delivery,) = store.all(select(Delivery))

    for _ in range(len(webhooks.RETRIES_S) + 1):
        assert store.do(webhooks.undelivered, webhook)[:2] == (1, 0)
        store.do(webhooks.settle, delivery.id, "HTTP 500")

    assert store.do(webhooks.undelivered, webhook) == (0, 1, "HTTP 500")
    store.do(webhooks.resend, store.key, webhook)
    assert [one.id for one in store.do(webhooks.claim_deliveries, webhook, 5)] == [delivery.id]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 2**64 - 1), st.sets(st.integers(0, 63), max_size=12), st.sampled_from([None, 10, 10.3, 60]))
def test_contents_are_grouped_exactly_when_hashes_and_lengths_are_near(store, first, flipped, length_s):
    with store.database.reading() as session:  # Never committed
        session.execute(text("BEGIN"))
        one, other = (Content(id=name, sha256=name, size_bytes=1, group_id=name) for name in "ab")
        session.add_all([one, other])
        join_group(session, one, first, 10)
        join_group(session, other, first ^ sum(1 << bit for bit in flipped), length_s)

        assert (one.group_id == other.group_id) == (len(flipped) <= MOST_BITS_APART and length_s in (10, 10.3))


def test_keys_are_made_listed_and_revoked_before_the_first_start(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("FAKESIFT_HOME", str(tmp_path / "new home?%"))

    made = cli("keys", "create", "Zoë", "--role", "reviewer")
    again = cli("keys", "create", "Zoë ", "--role", "admin")
    listed = cli("keys", "list").out
    revoked, unknown = cli("keys", "revoke", "Zoë"), cli("keys", "revoke", "Zoë")

    (secret,) = made.out.split()
    assert [one.status for one in (made, again, revoked, unknown)] == [0, 2, 0, 2]
    assert ("Zoë" in listed, "reviewer" in listed, secret in listed) == (True, True, False)
    assert all(secret.encode() not in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert (tmp_path / "new home?%" / "store").stat().st_mode & 0o077 == 0
