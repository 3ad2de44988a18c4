"""`select`, `train --base` and `drift` on real files, with the default model."""

import json
import shutil

import numpy as np
import pytest
from scipy.special import expit

from clips import movie, portrait, recording, side_by_side, speech, swaying
from fakesift import Scanner
from fakesift.learning.on_files import Learner
from fakesift.models.archive import read_archive
from fakesift.models.bundle import load_bundle
from fakesift_services.demo.media import mosaic, snapshot
from pictures import blobs, encoded, write_classes


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("loop"), {"real": snapshot, "ai_generated": mosaic}, range(36))


def lines(outcome):
    assert outcome.status == 0, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


def sheet_of(path, label, files):
    path.write_text("path,label\n" + "".join(f"{file},{label}\n" for file in files))
    return path


def test_select_leaves_out_duplicates_the_labelled_and_the_unreadable(cli, files, tmp_path):
    (pool := tmp_path / "pool").mkdir()
    for seed in range(0, 12, 2):
        shutil.copy(files / f"real/{seed}.jpg", pool)
    shutil.copy(pool / "0.jpg", pool / "0 again.jpg")
    snapshot(2).resize((180, 180)).save(pool / "2 smaller.webp", quality=60)
    (pool / "voice.wav").write_bytes(recording(speech(3)))
    (pool / "voice again.m4a").write_bytes(recording(speech(3), container="ipod", sound_codec="aac"))
    (pool / "notes.txt").write_text("no picture")
    labelled = sheet_of(tmp_path / "done.csv", "real", [pool / "4.jpg", files / "real/6.jpg"])

    outcome = cli("select", pool, "--count", 50, "--labelled", labelled, "--json")

    names = sorted(one["path"].removeprefix(f"{pool}/").split(".")[0].split()[0] for one in lines(outcome))
    assert names == ["0", "10", "2", "8", "voice"]
    assert all(one["cluster"] and one["reason"] for one in lines(outcome))
    assert ("notes.txt" in outcome.err, "Only 5" in outcome.err) == (True, True)
    assert len(cli("select", pool, "--count", 2).out.splitlines()) == 2


def test_25_labels_of_one_class_adapt_the_default_model(cli, files, tmp_path):
    sheet = sheet_of(tmp_path / "labels.csv", "AI-generated", (files / f"ai_generated/{one}.jpg" for one in range(25)))

    outcome = cli("train", sheet, "--base", "default", "--out", tmp_path / "ours", "--flag-budget", 0.02)

    assert outcome.status == 0, outcome.err
    before, after = Scanner(), Scanner(tmp_path / "ours")
    fakes, reals = [files / f"ai_generated/{one}.jpg" for one in range(25, 31)], list(files.glob("real/1?.jpg"))
    assert sum(before.scan(one).decision == "flag" for one in fakes) <= 1
    assert {(report := after.scan(one)).label for one in fakes} == {"ai_generated"}
    assert (report.decision, report.contributions[0].feature) == ("flag", "team_labels")
    assert sum(after.scan(one).decision != "clear" for one in reals) <= sum(
        before.scan(one).label != "real" for one in reals
    )
    assert (after.bundle.budget.flag, after.bundle.budget.review) == (0.02, 0.05)
    assert str(files).encode() not in b"".join(read_archive(tmp_path / "ours").values())


def test_faces_video_and_speech_adapt_and_a_sketch_gives_the_scans_score(cli, tmp_path):
    makers = {  # The default model disagrees with each label.
        "deepfake/{}.png": lambda seed: encoded(side_by_side(portrait(seed), portrait(seed + 9))),
        "ai_generated/{}.mkv": lambda seed: movie(swaying(blobs(seed), 1)),
        "real/{}.wav": lambda seed: recording(speech(3, seed)),
    }
    for name, make in makers.items():
        (tmp_path / "labels" / name).parent.mkdir(parents=True)
        for seed in range(1, 4):
            (tmp_path / "labels" / name.format(seed)).write_bytes(make(seed))

    assert cli("train", tmp_path / "labels", "--base", "default", "--out", tmp_path / "ours").status == 0

    paths = sorted(tmp_path.glob("labels/*/1.*"))
    (before,), (after,) = (Learner(load_bundle(one)).sketched(paths) for one in (None, tmp_path / "ours"))
    assert [np.sign(new.score - old.score) for old, new in zip(before, after, strict=True)] == [1, 1, -1]
    predicted = expit(load_bundle(tmp_path / "ours").memory.log_odds([one.sketch for one in before]))
    assert predicted.tolist() == pytest.approx([one.score for one in after])
    assert [one.sketch.log_odds for one in after] == [pytest.approx(one.sketch.log_odds) for one in before]


def test_drift_names_features_and_examples_and_says_when_items_are_too_few(cli, files, tmp_path):
    shutil.copytree(files, tmp_path / "new")
    (tmp_path / "new" / "voice.wav").write_bytes(recording(speech(3)))

    image, audio = lines(cli("drift", files / "real", tmp_path / "new", "--json"))
    (same,) = lines(cli("drift", files / "real", files / "real", "--json"))

    assert (image["drifted"], image["auc"] > 0.9, image["p_value"] < 0.02, same["drifted"]) == (True, True, True, False)
    assert "colourfulness" in [one["feature"] for one in image["features"]]
    assert all("ai_generated" in path for path in image["clusters"][0]["examples"])
    assert (audio["modality"], audio["drifted"], "Too few" in audio["summary"]) == ("audio", None, True)
    assert len(cli("drift", files / "real", tmp_path / "new").out.splitlines()) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("drift", "nowhere", "."), "no file or folder nowhere"),
        (("select", "nowhere", "--count", 1), "no file or folder nowhere"),
        (("train", "labels", "--out", "m", "--triplet"), "need --base"),
        (("train", "labels", "--out", "m", "--base", "default", "--fusion"), "do not go with --base"),
        (("train", "labels", "--out", "m", "--base", "missing"), "Cannot read the model bundle"),
        (("train", "labels", "--out", "m", "--base", "default", "--flag-budget", 0.3), "flag <= review"),
        (
            ("train", "labels", "--out", "m", "--base", "default"),
            "no analysis that ran on this image file finds deepfake",
        ),
        (("retrain",), "No model is live yet"),
    ],
)
def test_wrong_call_names_its_cause(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAKESIFT_HOME", str(tmp_path / "home"))
    write_classes(tmp_path / "labels", {"deepfake": snapshot}, [0])

    outcome = cli(*arguments)

    assert (outcome.status, cause in outcome.err, (tmp_path / "m").exists()) == (2, True, False), outcome.err
