import io
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from PIL import Image

from clips import movie, portrait, speech, swaying
from fakesift import Scanner
from fakesift.features.pipeline import Pipeline
from fakesift.models.archive import DEFAULT_BUNDLE
from pictures import blobs, encoded, photo_crop, photograph


@pytest.fixture(scope="module")
def toy_scanner(toy_bundle):
    return Scanner(toy_bundle)


def test_default_model_is_small_enough_to_ship():
    assert DEFAULT_BUNDLE.stat().st_size <= 25_000_000


@pytest.mark.parametrize("number", [0, 1])
def test_default_model_clears_real_photographs_and_says_what_it_did_not_check(scanner, number):
    report = scanner.scan(encoded(photograph(number), "JPEG"))

    assert (report.decision, report.label, report.findings) == ("clear", "real", ())
    assert (report.modality, report.width, report.height) == ("image", 640, 427)
    assert {(skip.analysis, skip.failed) for skip in report.skipped} == {
        ("face_swap", False),
        ("generated_face", False),
    }


def test_default_model_clears_a_chart(scanner):
    figure, saved = Figure(), io.BytesIO()
    figure.add_subplot(title="Reports a day").bar(["Mon", "Tue", "Wed", "Thu"], [31, 45, 28, 52])
    figure.savefig(saved, format="png")

    assert scanner.scan(saved.getvalue()).decision == "clear"


def test_path_and_bytes_give_the_same_report_whatever_the_extension(scanner, tmp_path):
    path = tmp_path / "picture.txt"
    path.write_bytes(encoded(photograph()))

    assert scanner.scan(path) == replace(scanner.scan(path.read_bytes()), path=str(path))


def test_file_scores_the_same_alone_in_a_batch_and_from_threads(scanner, toy_folder):
    threads = torch.get_num_threads()

    together = {report.path: report.score for report in scanner.scan_many([toy_folder])}
    with ThreadPoolExecutor(3) as pool:
        threaded = {report.path: report.score for report in pool.map(scanner.scan, list(together)[::5])}

    assert len(together) == 30
    assert {path: scanner.scan(path).score for path in together} == pytest.approx(together, abs=0.01)
    assert threaded == pytest.approx({path: together[path] for path in threaded}, abs=0.01)
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"Dear team,\n", "not a supported media file"),
        (b"%PDF-1.7\n", "application/pdf"),
        (encoded(photograph(), "JPEG")[:9000], "truncated"),
        (b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom" + bytes(99), "truncated"),
    ],
    ids=["empty", "text", "pdf", "truncated", "no index"],
)
def test_bad_content_is_an_error_that_names_the_cause(scanner, content, cause):
    report = scanner.scan(content)

    assert (report.decision, report.label, report.score, report.probabilities) == ("error", None, None, None)
    assert cause in report.error


@pytest.mark.parametrize(
    ("start", "cause"), [(encoded(blobs(0)), "limit"), (b"%PDF-1.7", "not a supported")], ids=["png", "pdf"]
)
def test_large_file_is_refused_without_being_read_whole(scanner, tmp_path, monkeypatch, start, cause):
    monkeypatch.setattr("fakesift.features.pipeline.content_hash", lambda _: pytest.fail("it was hashed"))
    with (tmp_path / "large").open("wb") as file:
        file.write(start)
        file.truncate(2**31)

    assert cause in scanner.scan(tmp_path / "large").error


def test_bad_paths_do_not_stop_the_others(scanner, tmp_path):
    photograph().save(tmp_path / "good.jpg")
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "knot").symlink_to("knot")
    (tmp_path / "up").symlink_to(tmp_path)
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(2**33 + 1)

    errors = {os.path.basename(report.path): report.error for report in scanner.scan_many([tmp_path])}

    assert errors.keys() == {"good.jpg", "pipe", "dangling", "knot", "huge"}
    assert errors["good.jpg"] is None
    assert "not a regular file" in errors["pipe"]
    assert "does not exist" in errors["dangling"]
    assert "cannot be read" in errors["knot"]
    assert "limit" in errors["huge"]


@pytest.mark.parametrize(
    ("picture", "reason"),
    [(photograph().resize((300, 63)), "too small"), (Image.new("RGB", (300, 300), "red"), "blank")],
)
def test_picture_with_nothing_to_judge_is_inconclusive_rather_than_real(scanner, picture, reason):
    report = scanner.scan(encoded(picture))

    assert (report.decision, report.label, report.score) == ("inconclusive", None, None)
    assert reason in report.skipped[0].reason


@settings(max_examples=15)
@given(st.integers(0, 999), st.floats(0, 1))
def test_report_is_consistent(toy_scanner, seed, share_of_blobs):
    report = toy_scanner.scan(encoded(Image.blend(photo_crop(seed), blobs(seed), share_of_blobs)))

    assert sum(report.probabilities.values()) == pytest.approx(1)
    assert report.score == 1 - report.probabilities["real"]
    assert (report.label == "real") == (report.decision == "clear") == (not report.findings)
    assert report.contributions[0].feature == "vit"


def test_nothing_touches_the_network_once_the_weights_are_here(scanner, monkeypatch):
    attempts, content = [], movie(swaying(portrait(), 2), [speech(2)])
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address))
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: attempts.append(address))

    assert Scanner(runner=Pipeline).scan(content).score is not None
    assert attempts == []
