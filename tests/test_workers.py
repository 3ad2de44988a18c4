"""The default runner's processes."""

import json
import os
import signal
import subprocess
import sys
from functools import partial
from multiprocessing.connection import wait

import psutil
import pytest

from clips import movie, portrait, speech, swaying
from fakesift import Scanner
from fakesift.features import nursery
from fakesift.features.jobs import Job
from fakesift.features.perceptual_hash import PerceptualHash
from fakesift.features.pipeline import Pipeline
from fakesift.features.workers import Workers
from pictures import encoded, photo_crop
from servers import FAKESIFT, GUARD, eventually, still_running

POISON_BYTES = 234_567
IMPATIENT = """
import functools, json, sys
from fakesift import Scanner
from fakesift.features.workers import Workers
scanner = Scanner(runner=functools.partial(Workers, cache=False, cores=2, most_stall_s=8, most_bytes=1024**3))
print(json.dumps([{report.path: report.error for report in scanner.scan_many(["."])}, "torch" in sys.modules]))
"""


def workers():
    # as_dict gives None for the command of a zombie, which an earlier test may have left.
    nurseries = (one for one in psutil.Process().children() if "nurse()" in str(one.as_dict(["cmdline"])))
    return {worker for one in nurseries for worker in one.children()}


@pytest.mark.parametrize("cores", [1, 2])
def test_reports_are_those_of_one_process_to_the_last_digit(scanner, tmp_path, cores):
    (tmp_path / "picture").write_bytes(encoded(portrait()))
    files = [tmp_path / "picture", movie(swaying(portrait(), 2)), b"", tmp_path / "gone"]
    apart = Scanner(runner=partial(Workers, cache=False, cores=cores))

    assert [apart.scan(file) for file in files] == [scanner.scan(file) for file in files]


def test_decoder_that_crashes_hangs_or_swells_costs_only_its_file(scanner, tmp_path):
    for extra, name in enumerate(["crashes", "hangs", "swells", "sound", "tail"]):
        (tmp_path / name).write_bytes(encoded(photo_crop(extra), "JPEG").ljust(POISON_BYTES + extra))
    environment = os.environ | {"PYTHONPATH": GUARD, "POISON_BYTES": str(POISON_BYTES), "CUDA_VISIBLE_DEVICES": ""}

    errors, has_torch = json.loads(
        subprocess.check_output([sys.executable, "-c", IMPATIENT], cwd=tmp_path, env=environment)
    )

    assert errors == {
        "./crashes": "decoding it crashed, and was given up after 3 tries",
        "./hangs": "decoding it made no progress for 8 s",
        "./swells": "it needs more memory than the limit of 1 GiB",
        "./sound": None,
        "./tail": None,
    }
    assert not has_torch


def test_killed_workers_and_their_nursery_are_replaced():
    scanner, content = Scanner(runner=partial(Workers, cache=False)), encoded(photo_crop(0))
    before = scanner.scan(content)

    for process in (doomed := {*workers(), *(worker.parent() for worker in workers())}):
        process.kill()

    assert (len(doomed) > 1, scanner.scan(content)) == (True, before)


def test_nursery_that_is_slow_to_die_is_replaced(monkeypatch):
    """A large process closes its files some time before it can be reaped."""
    nursery.start_nursery()
    dying, line = nursery._nurseries[os.getpid()]
    monkeypatch.setattr(dying, "poll", lambda: None)
    dying.kill()
    assert wait([line], 60)

    (extracted,) = Workers([PerceptualHash.current], cache=False).run([Job(encoded(photo_crop(0)))])

    assert (extracted.error, dying.returncode) == (None, -signal.SIGKILL)


@pytest.mark.long
def test_memory_does_not_climb_from_file_to_file_and_workers_end_with_their_scanner():
    others = workers()
    scanner = Scanner(runner=partial(Workers, cache=False, cores=1))
    (worker,) = workers() - others
    files = [*(encoded(photo_crop(seed), "JPEG") for seed in range(6)), movie([portrait()] * 6, [speech(1)])]

    def after_a_round():
        assert all(scanner.scan(file).score for file in files)  # noqa: F821
        return worker.memory_full_info().uss, worker.num_fds(), worker.num_threads()

    _, early, _, _, late = (after_a_round() for _ in range(5))
    del scanner

    assert (late[0] - early[0] < 25 * 1024**2, late[1], late[2] <= early[2]) == (True, early[1], True), (early, late)
    assert still_running([worker]) == []


def test_worker_that_keeps_too_much_is_replaced_and_no_file_suffers(scanner):
    others, files = workers(), [encoded(photo_crop(seed), "JPEG") for seed in range(4)]
    thrifty = Scanner(runner=partial(Workers, cache=False, cores=1, most_kept_bytes=0))
    (first,) = workers() - others

    assert [thrifty.scan(file) for file in files] == [scanner.scan(file) for file in files]
    assert still_running([first]) == []


def test_killed_scan_leaves_no_process_and_the_next_goes_on_from_its_cache(toy_folder, tmp_path):
    command, environment = [*FAKESIFT, "scan", toy_folder, "--json"], os.environ | {"FAKESIFT_HOME": str(tmp_path)}
    with psutil.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        done = [json.loads(process.stdout.readline()) for _ in range(3)]
        family = process.children(recursive=True)
        process.send_signal(signal.SIGKILL)
    assert (len(family) > 1, eventually(lambda: not still_running(family), 30)) == (True, True)

    def without_decoding(specs):
        (pipeline := Pipeline(specs))._extract = lambda *_: pytest.fail("it was decoded again")
        return pipeline

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAKESIFT_HOME", str(tmp_path))
        resumed = Scanner(runner=without_decoding)
        assert [resumed.scan(one["path"]).score for one in done] == [one["score"] for one in done]
