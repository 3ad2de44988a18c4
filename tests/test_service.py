"""`fakesift up` on real Ray: once on SQLite and a folder, and once on PostgreSQL and S3."""

import hashlib
import io
import json
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta, timezone
from itertools import count
from zipfile import ZipFile

import httpx2
import psutil
import pytest
from PIL import Image
from standardwebhooks import Webhook

from clips import movie, panning, portrait, recording, speech, swaying
from fakesift import Scanner
from fakesift_services.client import ApiError, Client
from fakesift_services.schemas import AppealQuery, AuditQuery, ItemQuery
from pictures import encoded, photo_crop, photograph, with_copy
from running import ROLES, Running, refusal
from servers import Seaweed, answers, eventually, is_loopback, receiver

POISON_BYTES = 234_567
MOST_WAITING = 70
LEAST_ROLES = {
    "submitter": "POST /v1/scans, POST /v1/jobs, GET /v1/jobs/{id}, GET /v1/me, GET /v1/items, GET /v1/items/{id}, "
    "GET /v1/items/{id}/media, GET /v1/items/{id}/evidence, GET /v1/items/{id}/evidence/{name}, "
    "GET /v1/items/{id}/preview, POST /v1/items/{id}/appeals, GET /v1/appeals",
    "reviewer": "GET /v1/items/{id}/case, POST /v1/items/{id}/labels, GET /v1/items/{id}/labels, GET /v1/models, "
    "POST /v1/appeals/{id}/decision, PUT /v1/items/{id}/quarantine, GET /metrics, GET /v1/queue, "
    "POST /v1/queue/claims, POST /v1/queue/{id}/decision, POST /v1/queue/{id}/skip, POST /v1/queue/undo, "
    "POST /v1/items/{id}/second-opinion, GET /v1/models/{version}/importance, GET /v1/rounds, GET /v1/rounds/{id}, "
    "GET /v1/budget/forecast, GET /v1/policy, GET /v1/monitor, GET /v1/drift, GET /v1/map, GET /v1/export",
}
_serials = count()
STORES = ("sqlite", "postgresql and s3")
slow_on_each_store = pytest.mark.parametrize(
    "up", [STORES[0], pytest.param(STORES[1], marks=pytest.mark.long)], indirect=True
)


def unique(picture=None):
    """A file that the service has not seen. Decoders ignore what follows a JPEG's end."""
    return encoded(picture or photo_crop(0).resize((96, 80)), "JPEG", quality=92) + b"serial %d" % next(_serials)


def blank():
    """Costs next to nothing to scan."""
    return unique(Image.new("RGB", (96, 80)))


def forged():
    return unique(with_copy(photograph(), (130, 170, 220, 260), (430, 260))[0])


@pytest.fixture(scope="module", params=STORES)
def up(request, no_route_out, tmp_path_factory):
    with ExitStack() as stack:
        environment = {"POISON_BYTES": str(POISON_BYTES)}
        if request.param != "sqlite":
            environment["FAKESIFT_DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
            environment |= stack.enter_context(Seaweed(tmp_path_factory.mktemp("s3"))).environment
        options = ("--max-upload-mb", 4, "--max-waiting", MOST_WAITING)
        service = stack.enter_context(Running(tmp_path_factory.mktemp("up"), *options, **environment))
        service.connect()
        yield service


def approximately(value):
    if isinstance(value, dict):
        return {name: approximately(one) for name, one in value.items()}
    if isinstance(value, list):
        return [approximately(one) for one in value]
    return pytest.approx(value, abs=0.01) if isinstance(value, float) else value


@slow_on_each_store
@pytest.mark.parametrize(
    ("make", "profile"),
    [
        (forged, "default"),
        (lambda: unique(portrait()), "default"),
        (lambda: unique(Image.new("RGB", (99, 99))), "default"),
        (lambda: recording(speech(4)), "default"),
        (lambda: recording(speech(3), container="matroska", sound_codec="aac"), "default"),
        (lambda: movie(swaying(portrait(), 2), [speech(2)], container="mpegts"), "default"),
        (lambda: movie(panning(100)[:40] + panning(100)[70:], rate=25), "continuous"),
    ],
)
def test_report_is_the_command_lines(up, cli, tmp_path, monkeypatch, make, profile):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "é 1.txt").write_bytes(content := make())

    answer = up.ask("submitter", "POST", "/v1/scans", files={"file": ("é 1.txt", content)}, data={"profile": profile})

    expected = json.loads(cli("scan", "é 1.txt", "--json", "--profile", profile).out)
    assert answer.json() == approximately(expected | {"id": answer.json().get("id")})
    assert up.submitter.item(answer.json()["id"]).report.decision == expected["decision"]


def test_job_keeps_the_teams_details_and_a_repeat_gets_the_same_job(up):
    content, details = unique(), {"external_id": "'; --", "uploader_id": "<b>ü", "metadata": {"a": [1, "\0"]}}

    job = up.submitter.submit(content, idempotency_key="k1", **details)
    sent = {"files": {"file": content}, "data": details | {"metadata": "{}"}, "headers": {"Idempotency-Key": "k1"}}
    repeated = up.ask("submitter", "POST", "/v1/jobs", **sent)

    assert (job.status, job.report, repeated.status_code, repeated.json()["id"]) == ("queued", None, 202, job.id)
    done = up.submitter.wait(job.id)
    assert (done.status, done.report.id, done.model_dump(include=set(details))) == ("done", job.id, details)
    assert refusal(up.submitter.submit, unique(), idempotency_key="k1").status == 409
    assert up.reviewer.submit(content, idempotency_key="k1").id != job.id


def test_every_route_needs_a_key_and_its_role(up):
    paths = httpx2.get(f"{up.url}/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods} - {"GET /healthz"}
    least = dict.fromkeys(routes, "admin") | {one: role for role, own in LEAST_ROLES.items() for one in own.split(", ")}

    assert set(least) == routes
    with httpx2.Client(base_url=up.url, headers={"Content-Type": "application/json"}, timeout=120) as http:
        for route, role in least.items():
            method, path = re.sub(r"{\w+}", "9999", route).split()
            headers = [{}, *({"Authorization": f"Bearer {key}"} for key in ("fs_0", *map(up.keys.get, ROLES)))]
            statuses = [http.request(method, path, headers=one, content=b"{").status_code for one in headers]
            refused = [401, 401, *[403] * ROLES.index(role)]
            assert statuses[: len(refused)] == refused, route
            assert set(statuses[len(refused) :]) <= {200, 202, 404, 409, 422}, route


def test_submitter_sees_only_its_own_items(up):
    theirs = up.reviewer.scan(content := forged()).id
    up.reviewer.appeal(theirs, "mine")
    own = up.submitter.scan(content).id

    for call in (up.submitter.item, up.submitter.job, up.submitter.media, up.submitter.evidence):
        assert refusal(call, theirs).status == 404
    assert refusal(up.submitter.appeal, theirs, "no").status == 404
    assert up.submitter.appeals(AppealQuery(item_id=theirs)).items == []
    assert [one.id for one in up.submitter.items(ItemQuery(sha256=hashlib.sha256(content).hexdigest())).items] == [own]


def test_key_can_be_limited_and_revoked(up):
    key = up.admin.create_key("eager", "submitter")
    client = Client(up.url, key.secret)
    up.admin.limit_key(key.id, 2)

    assert [client.me().name for _ in range(2)] == ["eager"] * 2
    limited = refusal(client.scan, unique())
    assert (limited.status, 0 < limited.retry_after_s <= 30, "2 requests a minute" in str(limited)) == (429, True, True)
    up.run("keys", "revoke", "eager")
    assert refusal(client.me).status == 401


@pytest.mark.parametrize("path", ["/v1/scans", "/v1/jobs"])
@pytest.mark.parametrize(
    ("content", "fields", "status", "cause"),
    [
        (unique() + bytes(4 * 2**20), {}, 413, "the limit is 4 MiB"),
        (unique() + bytes(9 * 2**20), {}, 413, "the limit is 4 MiB"),
        (b"%PDF-1.7 letter", {}, 415, "application/pdf"),
        (b"#EXTM3U\n#EXTINF:1,\nhttp://127.0.0.1:9/a.ts\n", {}, 415, "not a supported media file"),
        (b"", {}, 422, "empty"),
        (unique(), {"metadata": "{oops"}, 422, "metadata"),
        (unique(), {"metadata": '{"a": NaN}'}, 422, "metadata"),
        (unique(), {"external_id": "a\0"}, 422, "external_id"),
        (unique(), {"externalid": "a"}, 422, "externalid"),
    ],
    ids=lambda value: f"{len(value)} bytes" if isinstance(value, bytes) else str(value),
)
def test_refusal_names_its_cause_and_stores_nothing(up, path, content, fields, status, cause):
    before = up.stored_files()

    answer = up.ask("submitter", "POST", path, files={"file": ("a.jpg", content)}, data=fields)

    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text
    assert {name for name in up.stored_files() - before if name.endswith("original")} == set()


def test_upload_of_no_stated_length_is_cut_off_at_the_limit(up):
    start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}

    answer = up.ask("submitter", "POST", "/v1/jobs", headers, content=iter([start, *[bytes(2**20)] * 6]))

    assert answer.status_code == 413


def test_undecodable_file_names_its_cause(up):
    broken = unique(photograph())[:3000]

    refused, job = refusal(up.submitter.scan, broken), up.submitter.wait(up.submitter.submit(broken).id)

    assert (refused.status, "truncated" in str(refused), up.submitter.job(refused.id).status) == (422, True, "failed")
    assert (job.status, job.report.decision, job.report.score) == ("failed", "error", None)


def test_duplicates_are_grouped_and_an_exact_one_is_not_scanned_again(up):
    picture = photograph(1).rotate(90, expand=True)
    first = up.submitter.scan(content := unique(picture), filename="first.jpg")
    near, other = (up.submitter.scan(unique(one)) for one in (picture.reduce(2), picture.rotate(180)))

    exact = up.submitter.submit(content, filename="again.jpg")

    assert (exact.status, exact.report.score, exact.report.path) == ("done", first.score, "again.jpg")
    group = up.reviewer.items(ItemQuery(group=up.reviewer.item(first.id).group)).items
    assert [one.id for one in group] == [exact.id, near.id, first.id]
    assert other.id not in [one.id for one in group]


def test_items_are_filtered_and_paged(up):
    sent = [up.submitter.scan(unique(), uploader_id="pager", external_id=str(number)) for number in range(5)]
    up.reviewer.label(sent[1].id, "cloned")

    def found(**filters):
        page = up.reviewer.items(ItemQuery(uploader_id="pager", **filters))
        return "".join(one.external_id for one in page.items), page.next

    assert found(limit=2) == ("43", sent[3].id)
    assert found(limit=3, after=sent[3].id) == ("210", None)
    assert (found(reviewer_label="cloned")[0], found(reviewer_label="none")[0]) == ("1", "4320")
    assert (found(decision=sent[0].decision, modality="image")[0], found(modality="video")[0]) == ("43210", "")
    middle = up.reviewer.item(sent[2].id).created_at.astimezone(timezone(timedelta(hours=9)))
    assert (found(since=middle)[0], found(until=middle)[0]) == ("432", "10")


def test_case_file_holds_media_evidence_labels_and_appeal(up):
    report = up.submitter.scan(content := forged(), filename="../../x.jpg")
    up.reviewer.label(report.id, "cloned", "two towers")
    appeal = up.submitter.appeal(report.id, "They were built alike.")
    assert refusal(up.submitter.appeal, report.id, "again").status == 409
    up.admin.decide_appeal(appeal.id, granted=True, answer="So they were.")

    evidence, archive = up.reviewer.evidence(report.id), ZipFile(io.BytesIO(up.reviewer.case_file(report.id)))

    assert {name: Image.open(io.BytesIO(png)).format for name, png in evidence.items()} == dict.fromkeys(
        ["boxes.png", "features.png", "heat-map.png"], "PNG"
    )
    case = json.loads(archive.read("case.json"))
    assert [(one["label"], one["reviewer"], one["note"]) for one in case["labels"]] == [
        ("cloned", "reviewer", "two towers"),
        ("real", "first-admin", None),
    ]
    assert (case["appeals"][0]["status"], case["item"]["reviewer_label"]) == ("granted", "real")
    assert (case["model"]["version"], case["audit"][-1]["action"]) == (report.model, "case.exported")
    assert archive.read("media.jpg") == up.submitter.media(report.id) == content
    sums = dict(line.split()[::-1] for line in archive.read("SHA256SUMS").decode().splitlines())
    assert sums == {name: hashlib.sha256(archive.read(name)).hexdigest() for name in archive.namelist()[:-1]}


def test_quarantine_hides_an_item_and_its_copies_from_all_but_admins(up):
    first = up.submitter.scan(content := unique()).id
    up.reviewer.quarantine(first)
    copy = up.submitter.scan(content).id

    for client in (up.submitter, up.reviewer):
        assert {refusal(call, one).status for call in (client.item, client.media) for one in (first, copy)} == {404}
        assert client.items(ItemQuery(quarantined=True)).items == []
    assert copy not in [one.id for one in up.admin.items().items]
    assert [one.id for one in up.admin.items(ItemQuery(quarantined=True)).items] == [copy, first]
    up.admin.quarantine(copy, on=False)
    assert up.reviewer.media(first) == content


def test_erasure_waits_for_a_hold_and_then_leaves_nothing(up, tmp_path, monkeypatch):
    before, secret = up.stored_files(), "erase-me-4711"
    (tmp_path / "same.jpg").write_bytes(content := forged())
    monkeypatch.setenv("FAKESIFT_HOME", str(up.home))
    Scanner().scan(content)  # Into the cache
    details = dict.fromkeys(("filename", "external_id", "uploader_id", "idempotency_key"), secret)
    item, copy = up.submitter.scan(content, metadata={"a": secret}, **details).id, up.reviewer.scan(content).id
    up.reviewer.label(item, "cloned", secret), up.submitter.appeal(item, secret), up.reviewer.evidence(item)
    assert len(up.stored_files() - before) == 3
    up.admin.hold(copy)

    assert refusal(up.admin.erase, item, duplicates=True).status == 409
    assert (up.admin.erase(item).media_erased, up.reviewer.media(copy)) == (False, content)
    up.admin.hold(copy, on=False)
    assert up.admin.erase(copy).media_erased

    assert up.stored_files() == before
    assert {refusal(call, item).status for call in (up.admin.item, up.submitter.job, up.admin.labels)} == {404}
    assert up.admin.audit(AuditQuery(subject=item)).items[0].action == "item.erased"
    traces = b"".join(path.read_bytes() for path in (up.log, *up.home.rglob("*")) if path.is_file())
    assert (secret.encode() in traces, hashlib.sha256(content).hexdigest().encode() in traces) == (False, False)
    if url := up.environment.get("FAKESIFT_DATABASE_URL"):
        assert secret not in subprocess.check_output(["pg_dump", url], text=True)


def test_webhook_is_signed_and_retried_and_follows_no_redirect(up):
    with receiver([307]) as (url, calls):
        webhook = up.admin.add_webhook(url)
        report = up.submitter.scan(unique(), external_id="post-1")
        eventually(lambda: len(calls) == 2 and up.admin.webhooks()[0].waiting == 0)
        up.admin.remove_webhook(webhook.id)

    first, second = (Webhook(webhook.secret).verify(body, headers) for headers, body in calls)
    assert (first, calls[0][0]["webhook-id"]) == (second, calls[1][0]["webhook-id"])
    assert (first["type"], first["data"]["external_id"], first["data"]["score"]) == (
        "scan.done",
        "post-1",
        report.score,
    )
    assert refusal(up.admin.add_webhook, "file:///hook").status == 422


def test_docs_metrics_and_logs_give_nothing_away(up):
    up.submitter.scan(unique(), filename="holiday.jpg")
    up.reviewer.items(ItemQuery(uploader_id="holiday"))

    page, metrics = httpx2.get(f"{up.url}/docs").text, up.ask("reviewer", "GET", "/metrics").text

    assert "//" not in page
    assert {httpx2.get(up.url + one).status_code for one in re.findall(r'(?:src|href)="(.*?)"', page)} == {200}
    assert re.search(r'fakesift_scans_total{decision="\w+",modality="image"} [1-9]', metrics)
    assert ("/v1/items", 200) in [(one["route"], one["status"]) for one in up.events("request")]
    assert not any(text in up.log.read_text() + metrics for text in ("holiday", *up.keys.values()))


def test_nothing_listens_beyond_loopback(up):
    sockets = [one for member in up.family() for one in member.net_connections() if one.status in ("LISTEN", "NONE")]

    assert len(sockets) > 5
    assert [one.laddr for one in sockets if not is_loopback(one.laddr.ip)] == []


def test_it_has_been_working_with_no_route_out(up, no_route_out):
    if not no_route_out:
        pytest.skip("needs the right to make a network namespace")

    assert [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] == ["lo"]
    assert up.submitter.scan(unique()).score is not None


def test_pictures_pass_a_video_that_does_not_end(up):
    (replica := up.replica("video")).suspend()
    try:
        video = up.submitter.submit(movie(panning(21)))
        assert up.submitter.scan(unique()).score is not None
        assert up.submitter.job(video.id).status in ("queued", "running")
    finally:
        replica.resume()
    assert up.submitter.wait(video.id).status == "done"


@slow_on_each_store
def test_jobs_survive_the_death_of_a_replica_and_a_full_queue_refuses_more(up):
    (replica := up.replica("image")).suspend()
    jobs = []
    with pytest.raises(ApiError, match="queue is full") as refused:  # noqa: PT012
        for _ in range(2 * MOST_WAITING):
            jobs.append(up.submitter.submit(blank() if len(jobs) % 10 else unique()))

    replica.kill()

    assert (refused.value.status, refused.value.retry_after_s > 0, len(jobs) >= MOST_WAITING) == (429, True, True)
    up.assert_finish_once(jobs)


@pytest.mark.long
def test_file_that_crashes_its_decoder_fails_alone(up):
    (replica := up.replica("image")).suspend()
    poison, *others = (
        up.submitter.submit(one) for one in (unique().ljust(POISON_BYTES), *(unique() for _ in range(5)))
    )
    replica.resume()

    failed = up.submitter.wait(poison.id)

    assert (failed.status, "given up after 3 tries" in failed.report.error) == ("failed", True)
    up.assert_finish_once(others)


@slow_on_each_store
def test_jobs_survive_the_death_of_every_process(up):
    up.replica("image").suspend()
    jobs = [up.submitter.submit(blank() if number % 10 else unique()) for number in range(60)]

    up.kill()
    up.start()

    up.assert_finish_once(jobs)
    assert up.out.read_text().count("fs_") == 1


def test_outage_or_full_disk_refuses_uploads_and_harms_nothing(up, request):
    kept = up.submitter.scan(content := unique())
    with ExitStack() as stack:
        if "FAKESIFT_DATABASE_URL" in up.environment:
            up.replica("image").suspend()
            running = [up.submitter.submit(unique()) for _ in range(3)]
            (postgres := request.getfixturevalue("postgres")).stop()
            stack.callback(postgres.start)
            up.replica("image").resume()
            status, cause = 503, "database is unavailable"
            assert not answers("GET", f"{up.url}/healthz")
        else:
            folder, running = up.home / "media" / "contents", []
            if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "full", folder]).returncode:
                pytest.skip("needs the right to mount a small disk")
            stack.callback(subprocess.run, ["umount", folder], check=True)
            status, cause = 507, "disk is full"
        refused = refusal(up.submitter.submit, new := unique() + bytes(200_000), external_id="refused")

    assert (refused.status, cause in str(refused)) == (status, True)
    assert (up.submitter.media(kept.id), up.submitter.items(ItemQuery(external_id="refused")).items) == (content, [])
    assert up.submitter.media(up.submitter.scan(new).id) == new
    up.assert_finish_once(running)


@slow_on_each_store
def test_second_service_on_the_port_is_refused(up):
    done = subprocess.run(up.command, env=up.environment, capture_output=True, text=True, timeout=60)

    assert (done.returncode, "Cannot listen on port" in done.stderr) == (2, True)


def test_it_stops_cleanly_and_tells_a_waiting_caller(up):
    up.replica("image").suspend()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(refusal, up.submitter.scan, unique(), external_id="last")
        (item,) = eventually(lambda: up.submitter.items(ItemQuery(external_id="last")).items)
        status = up.stop(signal.SIGTERM if "FAKESIFT_MEDIA_URL" in up.environment else signal.SIGINT)

    assert (status, waiting.result().status, waiting.result().id) == (0, 503, item.id)
    assert len(up.events("stopped")) == 1
    assert '"level": "error"' not in up.log.read_text()
