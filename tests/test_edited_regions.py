import cv2
import numpy as np
import pytest
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from clips import movie, panning, parts_of
from fakesift import Scanner, WeightsError
from fakesift.domain.classes import Edit
from fakesift.features.fusion import FROM_FOLDER, Fusion
from fakesift.features.region_networks import RegionNetworks
from fakesift.learning import workshop
from fakesift.learning.forge_region import forge
from fakesift.learning.stock import masked_shots
from fakesift.media.parts import Detail, Kind
from fakesift.models.bundle import load_bundle
from pictures import encoded, overlap, photo_crop, photograph, with_copy, write_classes

HOLE = (90, 110, 170, 180)


def edited(picture, edit):
    mask = cv2.ellipse(np.zeros(picture.size[::-1], np.uint8), (130, 145), (40, 35), 0, 0, 360, 255, -1)
    if edit is Edit.INPAINTING:
        return Image.fromarray(cv2.inpaint(np.asarray(picture), mask, 3, cv2.INPAINT_TELEA))
    donor = photograph(1).transform(picture.size, Image.Transform.AFFINE, (1, 0, 180, 0, 1, 60))
    return Image.composite(donor, picture, Image.fromarray(mask))


@given(st.sampled_from(Edit), st.integers(160, 500), st.integers(160, 500), st.integers(0, 2**32))
def test_made_forgery_covers_one_to_ten_percent_and_changes_little_else(edit, width, height, seed):
    frames, donors = ([np.asarray(photograph(number).resize((width, height)))] for number in (0, 1))

    (forged,), mask = forge(frames, donors, edit, np.random.default_rng(seed))

    assert 0.01 <= mask.mean() <= 0.1
    far = cv2.dilate(mask.view(np.uint8), np.ones((31, 31))) == 0
    assert np.array_equal(forged[far], frames[0][far])


@pytest.mark.parametrize("edit", [Edit.SPLICE, Edit.INPAINTING])
def test_edited_region_of_a_picture_is_boxed(scanner, edit):
    report = scanner.scan(encoded(edited(photograph().crop((40, 90, 520, 410)), edit), "JPEG", quality=85))

    assert report.label == "cloned"
    assert report.findings[0].technique == edit
    assert overlap(report.findings[0].box, HOLE) > 0.4


@pytest.mark.parametrize("edit", [Edit.SPLICE, Edit.INPAINTING])
def test_edited_stretch_of_a_video_has_a_box_and_a_frame_range(scanner, edit):
    frames = panning(300, speed=0.3)
    frames[150:] = [edited(frame, edit) for frame in frames[150:]]

    report = scanner.scan(movie(frames))

    assert report.label == "cloned"
    finding = report.findings[0]
    assert overlap(finding.box, HOLE) > 0.4
    assert 150 <= finding.frames[0] <= finding.frame <= finding.frames[1] < 300
    assert finding.start_s >= 10


def test_region_copied_within_each_frame_has_source_and_copy(scanner):
    frames = [with_copy(frame, (110, 100, 180, 170), (230, 150))[0] for frame in panning(30, speed=0.3)]

    report = scanner.scan(movie(frames))

    assert report.label == "cloned"
    assert [finding.technique for finding in report.findings[:2]] == ["copy_move"] * 2


def test_runs_of_frames_start_at_each_scene():
    _, parts = parts_of(movie(panning(62)), Kind.SCENE, Kind.DETAIL)

    scenes, runs = ([part for part in parts if part.kind is kind] for kind in (Kind.SCENE, Kind.DETAIL))
    assert [run.place for run in runs] == [scene.place for scene in scenes]
    assert {run.frames.shape for run in runs} == {(5, 256, 320, 3)}


def test_mask_is_fitted_to_its_picture(tmp_path):
    photograph().save(tmp_path / "forged.jpg")
    Image.fromarray(np.pad(np.ones((100, 160), np.uint8), ((0, 113), (0, 160)))).save(tmp_path / "mask.png")

    (shot,) = masked_shots(tmp_path / "forged.jpg", tmp_path / "mask.png")

    assert np.allclose(cv2.boundingRect(shot.mask.view(np.uint8)), (0, 0, 320, 200), atol=2)


@pytest.mark.long
def test_train_makes_every_network_and_keeps_them_for_a_second_run(cli, tmp_path, monkeypatch):
    def cloned(seed):
        return with_copy(photo_crop(2 * seed), (20, 150, 110, 240), (200, 100 + seed))[0]

    folder = write_classes(tmp_path / "set", {"real": photo_crop, "cloned": cloned}, range(16))
    for seed in range(4):
        frames = panning(12, seed % 2, 1 + seed)
        (folder / "real" / f"{seed}.mkv").write_bytes(movie(frames))
        (folder / "cloned" / f"{seed}.mkv").write_bytes(movie([edited(frame, Edit.SPLICE) for frame in frames]))
    rows = (f"{file},{file.parent.name},Copy-Move" for file in folder.glob("*/*.jpg"))
    rows = [*rows, *(f"{file},{file.parent.name}," for file in folder.glob("*/*.mkv"))]
    (sheet := tmp_path / "labels.csv").write_text("\n".join(["path,label,technique", *sorted(rows)]))

    first = cli("train", sheet, "--out", tmp_path / "model", "--views", 1, "--tuned-fusion")
    monkeypatch.setattr(workshop, "fit_localiser", None)
    monkeypatch.setattr(workshop, "fit_fusion", None)
    second = cli("train", sheet, "--out", tmp_path / "model", "--views", 1, "--tuned-fusion")

    assert (first.status, first.out) == (0, second.out)
    assert all(head in first.out for head in ("copy_match", "fusion", "lstm", "localiser"))
    weights = {spec.name: spec.trained for spec in load_bundle(tmp_path / "model").extractors}
    assert RegionNetworks.from_bytes(weights["regions"]).frame_head
    assert weights["fusion"]
    scanner = Scanner(tmp_path / "model")
    forged, real = (scanner.scan(encoded(make(30))) for make in (cloned, photo_crop))
    assert forged.score > real.score
    assert "copy_move" in {finding.technique for finding in forged.findings if finding.box}


def test_fusion_without_cloned_files_is_refused(cli, toy_folder, tmp_path):
    outcome = cli("train", toy_folder, "--out", tmp_path / "model", "--fusion")

    assert (outcome.status, "no picture or video is labelled cloned" in outcome.err) == (2, True)


def test_fusion_takes_the_papers_other_networks_from_a_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKESIFT_HOME", str(tmp_path))
    part, served = Detail(np.asarray(photograph())[None], (640, 427)), Fusion.installed()
    length = len(Fusion(served).extract(part).vector)
    (folder := tmp_path / "backbones" / "fusion").mkdir(parents=True)
    for name, filename in FROM_FOLDER.items():
        torch.save(torchvision.models.get_model(name).state_dict(), folder / filename)

    assert len(Fusion(Fusion.installed()).extract(part).vector) == length + 512 + 1024
    with pytest.raises(WeightsError, match="other fusion networks"):
        Fusion(served)
    (folder / FROM_FOLDER["squeezenet1_1"]).write_bytes(b"rubbish")
    with pytest.raises(WeightsError, match="damaged"):
        Fusion(Fusion.installed())
