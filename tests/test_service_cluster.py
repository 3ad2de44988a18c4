"""`fakesift up` on a Ray cluster that it did not start."""

import subprocess
import sys

import psutil
import pytest

from clips import recording, speech
from fakesift import Scanner
from fakesift_services.client import Client
from pictures import blobs, encoded
from servers import HOLD_A_CLUSTER, Up, is_loopback, still_running


@pytest.mark.long
def test_service_joins_a_cluster_with_its_own_model_and_leaves_it_running(toy_bundle, no_route_out, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        Up(tmp_path, "--model", toy_bundle, "--audio-replicas", 1, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0") as up,
        psutil.Popen([sys.executable, "-c", HOLD_A_CLUSTER], env=up.environment, **pipes) as cluster,
    ):
        up.environment["FAKESIFT_RAY_ADDRESS"], up.environment["RAY_AUTH_TOKEN"] = cluster.stdout.readline().split()
        key = up.run("keys", "create", "ops", "--role", "admin")
        up.start()

        client = Client(up.url, key)
        report, unknown = client.scan(encoded(blobs(100))), client.scan(recording(speech(2)))
        members = cluster.children(recursive=True)
        addresses = {one.laddr.ip for member in members for one in member.net_connections() if one.status == "LISTEN"}
        replicas = [member for member in members if "-extractors" in " ".join(member.cmdline())]

        assert report.score == pytest.approx(Scanner(toy_bundle).scan(encoded(blobs(100))).score, abs=0.01)
        assert ([one.version for one in client.models()], unknown.decision) == ([report.model], "inconclusive")
        assert (len(replicas), all(map(is_loopback, addresses)), "fs_" in up.out.read_text()) == (3, True, False)
        assert (up.stop(), still_running(replicas), cluster.poll()) == (0, [], None)
