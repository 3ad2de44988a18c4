"""A Ray cluster whose worker node has a network and a disk of its own. Neither node has a route out."""

import json
import secrets
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from fakesift import Scanner
from fakesift_services.client import Client
from fakesift_services.schemas import AuditQuery
from pictures import blobs, encoded
from running import Running
from servers import FAKESIFT, Seaweed, eventually

HEAD, WORKER = "10.77.0.1", "10.77.0.2"
RAY_START = [Path(sys.executable).with_name("ray"), "start", "--block", "--object-store-memory=200000000"]
# It covers the tests' files, and has a home of its own.
OWN_DISK = """
mount -t tmpfs none "$1" && mkdir -p "$HOME" && echo {} > "$HOME/ray_bootstrap_config.yaml"
echo ready && read linked && shift
ip link set lo up && ip address add 10.77.0.2/24 dev worker && ip link set worker up && exec "$@"
"""


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def kill(process):
    with suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                member.kill()


def scanning_on(node):
    """The processor time that its scans have had."""
    with suppress(psutil.NoSuchProcess):
        nursed = [one for one in node.children(recursive=True) if "nurse()" in " ".join(one.parent().cmdline())]
        return sum(one.cpu_times().user for one in nursed)
    return 0


@pytest.fixture
def cluster(no_route_out, postgres, toy_bundle, run_folder, tmp_path, tmp_path_factory):
    if not no_route_out:
        pytest.skip("needs the right to make network namespaces")
    from huggingface_hub.constants import HF_HOME

    ip("link add hub type bridge", f"address add {HEAD}/24 dev hub", "link set hub up")
    with ExitStack() as stack:
        (home := tmp_path / "user").mkdir()
        (home / "ray_bootstrap_config.yaml").write_text("{}")  # Or Ray asks the clouds' metadata addresses.
        environment = {
            **stack.enter_context(Seaweed(tmp_path_factory.mktemp("s3"), HEAD)).environment,
            "HOME": str(home),
            "HF_HOME": HF_HOME,
            "OWN_NODES": f"{HEAD} {WORKER} 0.0.0.0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # Or `ray start` would report that statistics are off.
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "FAKESIFT_RAY_ADDRESS": f"{HEAD}:6379",
            "FAKESIFT_DATABASE_URL": postgres.new_database(),
        }
        options = ("--no-console", "--model", toy_bundle, "--replica-cpus", 1, "--most-replicas", 2)
        up = stack.enter_context(Running(tmp_path, *options, **environment))
        own = [f"--node-ip-address={HEAD}", "--num-cpus=2", f"--temp-dir={stack.enter_context(TemporaryDirectory())}"]
        head = psutil.Popen(
            [*RAY_START, "--head", "--include-dashboard=false", *own], env=up.environment, stdout=subprocess.PIPE
        )
        stack.callback(kill, head)
        assert any(b"--block" in line for line in head.stdout)

        def join(cpus):
            joining = [*RAY_START, f"--address={HEAD}:6379", f"--node-ip-address={WORKER}", f"--num-cpus={cpus}"]
            command = ["unshare", "--net", "--mount", "sh", "-c", OWN_DISK, "sh", run_folder, *joining]
            apart = {name: value for name, value in up.environment.items() if name != "FAKESIFT_DATABASE_URL"}
            worker = psutil.Popen(command, env=apart, cwd="/", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            stack.callback(kill, worker)
            assert worker.stdout.readline() == b"ready\n"
            ip(
                f"link add to{worker.pid} master hub up type veth peer name worker netns {worker.pid}",
                "neigh flush dev hub",
            )
            worker.stdin.write(b"\n")
            worker.stdin.close()
            assert any(b"--block" in line for line in worker.stdout)
            return worker

        yield up, join


@pytest.mark.long
def test_service_and_batch_use_both_nodes_and_outlive_one(cluster, toy_bundle, toy_folder):
    up, join = cluster
    up.connect()
    up.admin.set_policy(schedule=None, labels_to_retrain=None)
    worker, serials, stop, jobs = join(1), count(), threading.Event(), []

    def upload():
        client = Client(up.url, up.keys["submitter"])
        while not stop.is_set():
            jobs.append(job := client.submit(encoded(blobs(next(serials)), "JPEG")))
            client.wait(job.id)

    with ThreadPoolExecutor() as pool:
        uploading = [pool.submit(upload) for _ in range(4)]
        try:
            # The load brings a second replica, for which only that node has room.
            eventually(lambda: scanning_on(worker) > 0.5, 90)
            promotion = up.admin.set_budget(0.02, 0.1)
            kill(worker)
            promoted = eventually(lambda: (done := up.admin.round(promotion.id)).finished_at and done)
            so_far = len(jobs)
            eventually(lambda: len(jobs) > so_far + 6)
        finally:
            stop.set()
        [one.result() for one in uploading]

    assert [up.submitter.wait(job.id).status for job in jobs] == ["done"] * len(jobs)
    assert sorted(one.id for one in jobs) == sorted(
        one.subject for one in up.admin.audit(AuditQuery(action="scan.done", limit=500)).items
    )
    assert (promoted.promoted, up.submitter.job(jobs[-1].id).report.model) == (True, promoted.candidate)
    assert up.stop() == 0

    worker = join(2)
    command = [*FAKESIFT, "scan", toy_folder, "--json", "--model", toy_bundle, "--ray-address", f"{HEAD}:6379"]
    with subprocess.Popen(command, env=up.environment, stdout=subprocess.PIPE) as batch:
        eventually(lambda: scanning_on(worker) > 0.3, 60, 0.05)
        kill(worker)
        found = [(one["path"], one["score"]) for one in map(json.loads, batch.stdout)]
    assert batch.returncode == 0
    assert sorted(found) == sorted((one.path, one.score) for one in Scanner(toy_bundle).scan_many([toy_folder]))
