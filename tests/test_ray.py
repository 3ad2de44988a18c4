"""Real Ray, in processes of its own, since it reads its settings once."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from fakesift import Scanner
from fakesift_services.ray_shares import Node, cores_an_actor, gpu_share
from pictures import blobs, encoded, photo_crop, write_classes
from servers import FAKESIFT, GUARD, HOLD_A_CLUSTER, is_loopback, still_running


@pytest.fixture
def guarded(tmp_path, scanner):
    """An environment in which reaching past loopback is stopped, and fails the test. The weights are already here."""
    log = tmp_path / "outside.log"
    log.touch()
    yield os.environ | {"PYTHONPATH": GUARD, "OUTSIDE_LOG": str(log), "FAKESIFT_HOME": str(tmp_path / "home")}
    assert log.read_text() == ""


def watch(process):
    """Wait for a process. Returns its descendants, and the addresses on which any of them listened."""
    family, addresses, deadline = set(), set(), time.monotonic() + 300
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(psutil.NoSuchProcess):
            family.update(process.children(recursive=True))
        for member in (process, *family):
            with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                addresses.update(one.laddr.ip for one in member.net_connections() if one.status == "LISTEN")
        time.sleep(0.3)
    if process.poll() is None:
        process.terminate()
    return family, addresses


def test_local_ray_scores_like_the_library_on_loopback_and_leaves_nothing_running(guarded, scanner, tmp_path):
    folder = write_classes(tmp_path / "set", {"real": photo_crop, "fake": blobs}, range(5))
    command = [*FAKESIFT, "scan", folder.name, "gone.jpg", "--json", "--ray-address", "local"]
    with (tmp_path / "out").open("w") as out:
        process = psutil.Popen(command, env=guarded, cwd=folder.parent, stdout=out)
        family, addresses = watch(process)

    scores = {one["path"]: one["score"] for one in map(json.loads, (tmp_path / "out").read_text().splitlines())}
    expected = {os.path.relpath(one.path, folder.parent): one.score for one in scanner.scan_many([folder])}
    assert (process.wait(), scores.pop("gone.jpg")) == (1, None)
    assert scores == pytest.approx(expected, abs=0.01)
    assert addresses
    assert all(map(is_loopback, addresses))
    assert still_running(family) == []


@pytest.mark.long
def test_training_on_an_existing_cluster_needs_its_token(guarded, toy_folder, toy_bundle, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLD_A_CLUSTER], env=guarded, **pipes) as cluster:
        address, token = cluster.stdout.readline().split()
        command = [*FAKESIFT, "train", toy_folder, "--out", tmp_path / "model", "--ray-address", address]
        client = guarded | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        stranger, member = (
            subprocess.run(command, env=client | {"RAY_AUTH_TOKEN": given}, capture_output=True, text=True, timeout=300)
            for given in ("wrong", token)
        )

    assert (stranger.returncode, member.returncode) == (2, 0), stranger.stderr + member.stderr
    assert "Cannot use Ray" in stranger.stderr
    scores = [Scanner(bundle).scan(encoded(blobs(100))).score for bundle in (tmp_path / "model", toy_bundle)]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)


@pytest.mark.parametrize(
    ("cpus", "expected"), [([3], (2, 1)), ([17], (16, 1)), ([7], (2, 3)), ([2], (1, 1)), ([8] * 10, (8, 9))]
)
def test_actors_are_as_large_as_wastes_few_cores(cpus, expected):
    assert cores_an_actor([Node(count) for count in cpus]) == expected


def test_gpus_are_shared_so_that_every_actor_fits():
    assert gpu_share([Node(12, 1), Node(16, 4)], 4) == 0.333
    assert gpu_share([Node(1, 1)], 0.25, most_actors=2) == 0.5
    assert gpu_share([Node(8, 1), Node(8)], 4) == 0


def test_address_without_a_port_is_a_clear_error(guarded, toy_folder):
    command = [*FAKESIFT, "scan", toy_folder, "--json", "--ray-address", "localhost"]

    done = subprocess.run(command, env=guarded, capture_output=True, text=True, timeout=120)

    assert (done.returncode, done.stdout) == (2, "")
    assert "expected HOST:PORT" in done.stderr
