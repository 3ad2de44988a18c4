import csv
import json
import os
import subprocess
import sys

import pytest

from pictures import blobs, photo_crop

FIXED_FIELDS = {
    *("path", "modality", "width", "height", "duration_s", "decision", "label", "score", "probabilities"),
    *("findings", "skipped", "model", "error"),
}


@pytest.fixture
def uploads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "uploads" / "day").mkdir(parents=True)
    photo_crop(100).save("uploads/day/real.jpg")
    blobs(100).save("uploads/fake.png")
    return tmp_path / "uploads"


def test_json_has_a_line_for_each_file_with_its_path_as_given(cli, uploads, toy_bundle):
    (uploads / "empty.jpg").touch()

    outcome = cli("scan", "./uploads", "gone.jpg", "--json", "--model", toy_bundle)

    reports = {report["path"]: report for report in map(json.loads, outcome.out.splitlines())}
    assert {path: report["decision"] for path, report in reports.items()} == {
        "./uploads/day/real.jpg": "clear",
        "./uploads/fake.png": "flag",
        "./uploads/empty.jpg": "error",
        "gone.jpg": "error",
    }
    assert all(report.keys() >= FIXED_FIELDS for report in reports.values())
    assert reports["./uploads/fake.png"]["findings"][0]["technique"] == "generated_image"
    assert outcome.status == 1


def test_table_is_the_default_and_says_what_was_not_checked(cli, uploads, toy_bundle):
    outcome = cli("scan", "uploads/fake.png", "--model", toy_bundle)

    header, line = outcome.out.splitlines()
    assert header.split() == ["DECISION", "LABEL", "SCORE", "FILE"]
    assert line.split()[:2] + line.split()[3:] == ["flag", "ai_generated", "uploads/fake.png", "(generated_image)"]
    assert "does not check for: copy_move, edited_region, face_swap" in outcome.err
    assert outcome.status == 0


def test_names_stay_text_in_the_table_and_the_sheet(cli, uploads):
    names = ["=1+1.jpg", "two\nlines\x1b[2J.jpg", os.fsdecode(b"latin-\xe9.jpg")]
    for name in names:
        photo_crop(0).save(name)

    outcome = cli("scan", *names, "--csv", "out.csv")

    assert len(outcome.out.splitlines()) == 4
    assert "\x1b" not in outcome.out
    with open("out.csv", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["path"] for row in rows} == {"'=1+1.jpg", names[1], "latin-\\udce9.jpg"}
    assert all(float(row["score"]) == pytest.approx(1 - float(row["p_real"])) for row in rows)


def test_csv_replaces_an_earlier_scan_but_no_other_file(cli, uploads):
    picture = (uploads / "fake.png").read_bytes()

    statuses = [cli("scan", "uploads", "--csv", "uploads/out.csv").status for _ in range(2)]
    slip = cli("scan", "--csv", "uploads/fake.png", "uploads/day/real.jpg")

    assert statuses == [0, 0]
    assert len((uploads / "out.csv").read_text().splitlines()) == 3
    assert (slip.status, (uploads / "fake.png").read_bytes()) == (2, picture)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "uploads/fake.png"], "not a model bundle"),
        (["--model", "gone"], "Cannot read the model bundle"),
        (["--csv", "no/such/folder.csv"], "Cannot write"),
        (["--jsno"], "No such option"),
    ],
)
def test_wrong_call_gives_status_2_and_no_score(cli, uploads, options, message):
    outcome = cli("scan", "uploads", *options)

    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_weights_that_cannot_be_downloaded_are_an_error(uploads, tmp_path):
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}

    done = subprocess.run(
        [sys.executable, "-m", "fakesift_services", "scan", "uploads"], env=offline, capture_output=True, text=True
    )

    assert (done.returncode, done.stdout) == (2, "")
    assert "could not be downloaded" in done.stderr
    assert "Traceback" not in done.stderr


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "fakesift_services", "--help"]

    done = subprocess.run(command, capture_output=True, text=True, check=True)

    assert "evaluate" in done.stdout
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & {"torch", "ray", "lightgbm", "sklearn"}
