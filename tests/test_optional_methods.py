"""Shearlets, style transfer, the large backbone on faces, and fine-tuned fusion."""

import io
from collections import Counter
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter

from clips import portrait
from fakesift import Modality, Scanner
from fakesift.features.fusion import FusedNetworks, Fusion
from fakesift.features.shearlets import SIDE_PX, structures, transform
from fakesift.learning.fit_fusion import fit_fusion
from fakesift.learning.labels import training_files
from fakesift.learning.plan import plan_lessons
from fakesift.learning.settings import TrainingSettings
from fakesift.learning.stock import Shot
from fakesift.learning.style_transfer import Restyled, restyle
from fakesift.media.parts import Detail
from fakesift.models.bundle import load_bundle
from pictures import blobs, encoded, photo_crop, photograph, stripes, write_classes

DOWN, ACROSS = np.mgrid[:SIDE_PX, :SIDE_PX] - SIDE_PX // 2
EDGE, RIDGE, BLOB = np.sign(ACROSS) / 2, ACROSS == 0, np.hypot(ACROSS, DOWN) < 1.5


def at_the_centre(plane):
    return np.array([one[len(one) // 2, len(one) // 2] for one in structures(transform(np.float32(plane)))])


@pytest.mark.parametrize("turns", range(4))
def test_shearlets_tell_edges_ridges_and_blobs_apart(turns):
    edge, ridge, blob = (
        at_the_centre(200 * (one.T if turns % 2 else one) * (-1) ** (turns // 2)) for one in (EDGE, RIDGE, BLOB)
    )

    assert edge[0] > 0.3 > 0.05 > max(edge[1:])
    assert ridge[1] > 0.3 > 0.05 > max(ridge[[0, 2]])
    assert blob[2] > 0.1 > 0.05 > blob[0]


def test_shearlet_edge_hardly_depends_on_contrast():
    assert at_the_centre(60 * EDGE + 150)[0] == pytest.approx(at_the_centre(240 * EDGE)[0], rel=0.1)


def test_restyled_picture_takes_the_styles_colours_and_keeps_its_own_grain():
    content, style = photograph(0), photograph(1)

    restyled = restyle(content, style)

    before, wanted, after = (np.asarray(one, float) for one in (content, style, restyled))
    gaps = [np.abs(one.mean((0, 1)) - wanted.mean((0, 1))).sum() for one in (before, after)]
    grains = [(one - gaussian_filter(one, (0.7, 0.7, 0))).ravel() for one in (before, after)]
    assert gaps[1] < gaps[0] / 2
    assert np.corrcoef(grains)[0, 1] > 0.8


@pytest.mark.parametrize("picture", [photo_crop(0), Image.new("L", (64, 900))])
def test_restyled_copy_is_repeatable(picture, tmp_path):
    (style := tmp_path / "style.png").write_bytes(encoded(Image.new("RGB", (64, 64), "red")))

    first, second = (Restyled(style, "s")(io.BytesIO(encoded(picture)), "abc") for _ in range(2))

    assert first == second


def test_every_class_is_restyled_alike_and_only_by_real_pictures(tmp_path):
    files = training_files(write_classes(tmp_path, {"real": photo_crop, "ai_generated": blobs}, range(8)))

    lessons = plan_lessons(files, [Modality.IMAGE] * len(files), TrainingSettings(style_transfer=True))

    restyled = [one for one in lessons if isinstance(one.job.view, Restyled)]
    assert Counter(one.label for one in restyled) == {"real": 2, "ai_generated": 2}
    assert {one.job.view.style.parent.name for one in restyled} == {"real"}
    assert not any(one.is_judged or one.job.source == one.job.view.style for one in restyled)


@pytest.mark.long
def test_model_with_shearlets_and_style_transfer_learns(cli, toy_folder, tmp_path):
    outcome = cli("train", toy_folder, "--out", tmp_path / "model", "--shearlets", "--style-transfer")

    figures = {one["head"]: one["auc"]["value"] for one in load_bundle(tmp_path / "model").training["heads"]}
    scanner = Scanner(tmp_path / "model")
    assert (outcome.status, figures["shearlets"] > 0.9) == (0, True)
    assert [scanner.scan(encoded(make(100))).label for make in (photo_crop, blobs)] == ["real", "ai_generated"]


def test_shearlets_without_generated_pictures_are_refused(cli, tmp_path):
    folder = write_classes(tmp_path / "set", {"real": photo_crop, "cloned": stripes}, range(4))

    outcome = cli("train", folder, "--out", tmp_path / "model", "--shearlets")

    assert (outcome.status, "no picture or video is labelled ai_generated" in outcome.err) == (2, True)


@pytest.mark.long
def test_model_with_large_faces_learns(cli, tmp_path):
    folder = write_classes(
        tmp_path / "set", {"real": portrait, "deepfake": partial(portrait, swapped=True)}, range(1, 13)
    )

    outcome = cli("train", folder, "--out", tmp_path / "model", "--large-faces", "--views", 1)

    figures = {one["head"]: one["auc"]["value"] for one in load_bundle(tmp_path / "model").training["heads"]}
    scanner = Scanner(tmp_path / "model")
    assert (outcome.status, figures["large_face_vit"] > 0.9) == (0, True)
    assert [scanner.scan(encoded(portrait(20, swapped))).label for swapped in (False, True)] == ["real", "deepfake"]


def test_large_faces_without_deepfakes_are_refused(cli, toy_folder, tmp_path):
    outcome = cli("train", toy_folder, "--out", tmp_path / "model", "--large-faces")

    assert (outcome.status, "no file is labelled deepfake" in outcome.err) == (2, True)


def test_tuned_fusion_changes_every_network_and_needs_no_weights_but_its_own(tmp_path, monkeypatch):
    stock = [Shot([np.asarray(photo_crop(seed))]) for seed in range(2)]
    frozen, tuned = FusedNetworks.installed(), fit_fusion(stock, range(2), 20)
    monkeypatch.setenv("FAKESIFT_BACKBONES", str(tmp_path))

    fusion = Fusion(Fusion.current.with_trained(tuned.to_bytes()))

    assert not any(torch.equal(next(tuned[name].parameters()), next(frozen[name].parameters())) for name in frozen)
    square = np.array(photo_crop(0).resize((224, 224)))[None]
    expected = torch.cat(tuned(square), 1)[0].detach()
    assert np.allclose(fusion.extract(Detail(square, (224, 224))).vector, expected, atol=0.01, rtol=0.01)
