"""The whole learning loop, through the API of a running service. Each test goes on from the one before."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from statistics import mode

import psutil
import pytest

from fakesift.store import registry
from fakesift.store.database import Database
from fakesift_services.client import Client
from fakesift_services.demo.media import mosaic, snapshot
from fakesift_services.schemas import AuditQuery, ItemQuery
from pictures import encoded
from running import Running, refusal
from servers import FAKESIFT, eventually

pytestmark = pytest.mark.long
PROBES = [encoded(mosaic(seed)) for seed in range(500, 504)]


@pytest.fixture(scope="module")
def up(no_route_out, tmp_path_factory):
    with Running(tmp_path_factory.mktemp("up")) as service:
        service.connect()
        yield service


def send(up, make, seeds, label):
    """The true label travels as the external id."""
    jobs = [up.submitter.submit(encoded(make(seed), "JPEG", quality=90), external_id=label) for seed in seeds]
    return [up.submitter.wait(job.id) for job in jobs]


def ended(up, round_id):
    return eventually(lambda: (found := up.admin.round(round_id)).finished_at and found)


def live(up):
    return next(one for one in up.reviewer.models() if one.live)


@contextmanager
def steady_scans(up):
    """Yields the models that answered. Any refusal fails the test."""
    stop, models = threading.Event(), []

    def scan():
        for serial in count():
            models.append(up.submitter.scan(encoded(snapshot(0), "JPEG") + b"%d %d" % (id(stop), serial)).model)
            if stop.wait(0.5):
                return

    with ThreadPoolExecutor() as pool:
        scanning = pool.submit(scan)
        try:
            yield models
        finally:
            stop.set()
        scanning.result()


def test_traffic_drift_queue_labels_retraining_promotion_and_rollback(up):
    up.admin.set_policy(labels_to_retrain=None, audit_share=0.1, daily_capacity=400)
    base = live(up).version
    for job in send(up, snapshot, range(80), "real")[:40]:  # Splits are random, and the gate needs real items too.
        up.reviewer.label(job.id, "real")
    assert [one.drifted for one in up.admin.check_drift()] == [False]

    send(up, snapshot, range(80, 120), "real")
    missed = [job for job in send(up, mosaic, range(70), "ai_generated") if job.report.decision == "clear"]
    (drift,) = up.admin.check_drift()
    assert (len(missed) > 50, drift.drifted, drift.sent > 50) == (True, True, True)
    assert mode(up.reviewer.item(one).external_id for one in drift.clusters[0].members) == "ai_generated"
    assert {point.id for point in up.reviewer.map() if point.cluster == 1} == set(drift.clusters[0].members)

    before = [up.submitter.scan(one, external_id="ai_generated") for one in PROBES]
    reasons = []
    with steady_scans(up) as models:
        while up.reviewer.queue().entries.get("drift"):
            task = up.reviewer.claim().task
            if task.reason == "audit":
                assert (task.item.report, up.reviewer.item(task.item.id).report) == (None, None)
                assert refusal(up.reviewer.evidence, task.item.id).status == 409
            up.reviewer.decide(task.id, task.item.external_id or "real")
            reasons.append(task.reason)
        (started,) = eventually(lambda: up.admin.rounds().items)
        done = ended(up, started.id)
        assert (done.trigger, done.outcome, done.promoted, done.parent) == ("drift", "promote", True, base), done
        eventually(lambda: models[-1] == done.candidate)

    assert (set(reasons), models[0]) == ({"drift", "audit"}, base)
    after = [up.submitter.scan(one) for one in PROBES]
    assert [(new.decision, new.score > old.score) for old, new in zip(before, after, strict=True)] == [
        ("flag", True)
    ] * 4
    eventually(lambda: up.reviewer.item(missed[0].id).report.model == done.candidate)
    assert up.admin.audit(AuditQuery(subject=missed[0].id, action="scan.changed")).items
    assert "features.png" in up.reviewer.evidence(missed[0].id)
    assert "team_labels" in up.reviewer.importance(done.candidate)
    assert up.reviewer.monitor().audits >= reasons.count("audit")

    assert (up.admin.roll_back().version, up.admin.policy().auto_promote) == (base, False)
    assert [up.submitter.scan(one).score for one in PROBES] == [one.score for one in before]
    eventually(lambda: up.reviewer.item(missed[0].id).report.decision == "clear")


def test_queue_fills_itself_and_two_reviewers_get_different_items(up):
    send(up, snapshot, range(120, 140), "real")
    other = Client(up.url, up.admin.create_key("other", "reviewer").secret)

    first, second = (client.claim().task for client in (up.reviewer, other))

    assert (first.item.id != second.item.id, up.reviewer.claim().task.id) == (True, first.id)
    assert refusal(other.decide, first.id, "real").status == 409
    eventually(lambda: up.reviewer.queue().entries.get("informative", 0) > 5, 30)
    up.admin.set_policy(daily_capacity=1)
    assert up.admin.claim().task is None


def test_worker_killed_half_way_leaves_the_live_model(up):
    def trainer():
        for member in up.family():
            with suppress(psutil.NoSuchProcess):
                if "make_candidate" in " ".join(member.cmdline()) and member.nice() > 0:
                    return member
        return None

    before, started = up.reviewer.models(), up.admin.retrain()

    eventually(trainer, 30, every_s=0.02).kill()

    failed = ended(up, started.id)
    assert (failed.status, "worker died" in failed.findings["reasons"][0], up.reviewer.models()) == (
        "failed",
        True,
        before,
    )


def test_budget_moves_the_thresholds_of_the_live_model(up):
    before = live(up)
    assert up.reviewer.forecast(0.2, 0.5).reviews > up.reviewer.forecast(0.01, 0.05).reviews

    done = ended(up, up.admin.set_budget(0.002, 0.02).id)

    strict, loose = (one.summary["thresholds"]["image"] for one in (live(up), before))
    assert (done.promoted, strict["flag"] > loose["flag"], strict["review"] > loose["review"]) == (True, True, True)
    assert refusal(up.admin.set_budget, 0.1, 0.01).status == 422


def test_retrain_command_works_with_the_service_down_and_forgets_an_erased_item(up):
    labelled = up.admin.items(ItemQuery(reviewer_label="ai_generated")).items
    erased = next(one.id for one in labelled if up.admin.models(one.id))
    up.admin.erase(erased, duplicates=True), up.admin.set_policy(auto_promote=True)
    (taught,), parent = up.admin.models(erased), live(up)
    assert up.stop() == 0

    done = json.loads(subprocess.check_output([*FAKESIFT, "retrain", "--json"], env=up.environment))

    assert (done["outcome"], done["promoted"], done["parent"]) == ("promote", True, parent.version)
    with Database(f"sqlite:///{up.home}/store/store.sqlite").reading() as session:
        assert [one.version for one in registry.all_models(session, erased)] == [taught.version]
        assert registry.live_model(session).summary["budget"] == {"flag": 0.002, "review": 0.02}
    assert [one["event"] for one in map(json.loads, up.log.read_text().splitlines()) if one["level"] == "error"] == [
        "round failed"
    ]
