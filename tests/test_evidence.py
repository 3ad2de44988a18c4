import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from clips import movie, panning, portrait, recording, speech, swaying
from fakesift import FakesiftError, Scanner
from pictures import encoded, photograph, with_copy


def names(report):
    assert all(np.asarray(Image.open(path)).std() > 10 for path in report.evidence)
    return sorted(Path(path).stem for path in report.evidence)


def forged(left=430):
    return with_copy(photograph(), (130, 170, 220, 260), (left, 260))[0]


def test_suspect_pictures_get_a_folder_each_and_clear_ones_none(cli, tmp_path):
    for name, picture in {"a/$x$ é.png": forged(), "b/$x$ é.png": forged(400), "a/real.png": photograph()}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        picture.save(tmp_path / name)

    outcome = cli("scan", tmp_path / "a", tmp_path / "b", "--json", "--evidence", tmp_path / "out" / "new")

    listed = {report["path"]: report["evidence"] for report in map(json.loads, outcome.out.splitlines())}
    assert listed.pop(str(tmp_path / "a" / "real.png")) == []
    assert [sorted(Path(path).stem for path in paths) for paths in listed.values()] == [
        ["boxes", "features", "heat-map"]
    ] * 2
    assert {str(path) for path in (tmp_path / "out").rglob("*.*")} == {
        path for paths in listed.values() for path in paths
    }
    assert len(list((tmp_path / "out" / "new").iterdir())) == 2


def test_copy_is_drawn_with_both_boxes_and_its_match_lines(tmp_path):
    report = Scanner(evidence=tmp_path).scan(encoded(forged().convert("L")))

    drawn = np.asarray(Image.open(next(path for path in report.evidence if "boxes" in path)).convert("RGB"), int)
    copy, source, lines = (213, 94, 0), (0, 114, 178), (240, 228, 66)
    assert all((abs(drawn - colour).max(axis=2) < 25).sum() > 200 for colour in (copy, source, lines))


def test_cut_is_drawn_on_its_slice(tmp_path):
    frames = panning(100)

    report = Scanner(evidence=tmp_path).scan(movie(frames[:40] + frames[70:], rate=25))

    assert names(report) == ["features", "slice-frame_cut-40", "timeline"]


def test_face_and_voice_are_drawn(media_bundle, tmp_path):
    scanner = Scanner(media_bundle, evidence=tmp_path)
    voice = speech(4, 20, voice=1)

    heard = scanner.scan(recording(voice))
    seen = scanner.scan(movie(swaying(portrait(50, swapped=True), 4), [voice]))

    assert [name.split("-")[0] for name in names(heard)] == ["features", "spectrogram", "timeline"]
    assert {name.split("-")[0] for name in names(seen)} == {"boxes", "features", "spectrogram", "timeline"}


def test_frame_of_an_animation_is_drawn(tmp_path):
    pages = encoded(photograph(1), "TIFF", save_all=True, append_images=[forged()])

    assert "boxes-frame-1" in names(Scanner(evidence=tmp_path).scan(pages))


def test_folder_that_cannot_be_made_is_refused_before_the_scan(tmp_path):
    (tmp_path / "taken").write_text("mine")

    with pytest.raises(FakesiftError, match="Cannot make the folder"):
        Scanner(evidence=tmp_path / "taken")
    assert (tmp_path / "taken").read_text() == "mine"
