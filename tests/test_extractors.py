from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import load_file

from clips import movie, panning, parts_of, portrait, speech, swaying
from fakesift import Modality, Scanner, WeightsError
from fakesift.features import clip, localiser
from fakesift.features.cache import FeatureCache
from fakesift.features.facenet import FaceNet
from fakesift.features.fusion import Fusion
from fakesift.features.hardware import Precision, processor_precision
from fakesift.features.int8 import Int8Dense
from fakesift.features.jobs import Job
from fakesift.features.large_face_vit import LargeFaceRegions
from fakesift.features.mobilenet import MobileNet
from fakesift.features.perceptual_hash import PerceptualHash
from fakesift.features.pipeline import Pipeline
from fakesift.features.region_networks import RegionNetworks
from fakesift.features.registry import EXTRACTORS, extractor_for
from fakesift.features.shearlets import Shearlets
from fakesift.features.statistics import PictureStatistics
from fakesift.features.table import FeatureTable
from fakesift.features.weights import verified_weights
from fakesift.learning.augment import Augmentation
from fakesift.media.parts import Detail, FaceCrop, Facts, Kind, Place, Scene, Speech
from fakesift.models.bundle import load_bundle
from pictures import blobs, encoded, photograph


def flat(extraction):
    arrays = [
        array.mean(axis=0) if array.ndim > 1 else array
        for array in (extraction.vector, extraction.sequence)
        if array is not None
    ]
    return np.concatenate([list(extraction.numbers.values()), *arrays])


def parts_for(kind):
    """Two ordinary ones, then odd ones."""
    if kind is Kind.SCENE:
        shapes = [(300, 200), (641, 639), (64, 64), (64, 5000), (5000, 64)]
        pictures = (photograph(number % 2).resize(size) for number, size in enumerate(shapes))
        return [*map(Scene, pictures), Scene(Image.new("RGB", (99, 99)))]
    if kind is Kind.DETAIL:
        runs = [np.array(panning(count, number))[:, :224] for count, number in ((5, 0), (2, 1))]
        runs += [np.zeros((2, 64, 64, 3), np.uint8), np.array([photograph().resize((64, 5000))] * 2)]
        return [Detail(frames, frames.shape[2:0:-1]) for frames in runs]
    if kind is Kind.TIMELINE:
        videos = [panning(12), panning(9, 1), panning(1), [Image.new("RGB", (64, 64))] * 3]
        return [parts_of(movie(frames), kind)[1][0] for frames in videos]
    if kind is Kind.FACE:
        return [FaceCrop(one.resize((224, 224)), Place()) for one in (portrait(), blobs(0), Image.new("RGB", (9, 9)))]
    if kind is Kind.SPEECH:
        sounds = [
            speech(3),
            speech(3.7, 1),
            speech(0.73),
            np.zeros(16_000),
            np.sign(speech(1)),
            np.pad(speech(0.1), 9000),
        ]
        return [Speech(np.float32(sound), Place()) for sound in sounds]
    motion = parts_of(movie(swaying(portrait(), 3)), kind)[1][0]
    brief = {name: getattr(motion, name)[:11] for name in ("times_s", "patches", "loudness")}
    return [
        motion,
        replace(motion, **brief),
        replace(motion, patches=0 * motion.patches, landmarks=motion.landmarks + 99),
    ]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(one.current.name, marks=[pytest.mark.long] * (one is LargeFaceRegions))
        for one in EXTRACTORS
        if one is not FaceNet
    ],
)
class TestEveryExtractor:
    @pytest.fixture
    def extractor(self, name):
        optional = (Fusion.installed(), Shearlets.current, LargeFaceRegions.current, PerceptualHash.current)
        spec = next(spec for spec in (*load_bundle().extractors, *optional) if spec.name == name)
        return extractor_for(spec)(spec)

    def test_result_depends_on_the_part_and_nothing_else(self, extractor):
        first, second, *_ = parts_for(extractor.kind)

        before, other, after = (flat(extractor.extract(part)) for part in (first, second, first))

        assert np.array_equal(before, after)
        assert not np.array_equal(before, other)

    def test_odd_parts_give_finite_numbers_of_one_length(self, extractor):
        assert np.isfinite([flat(extractor.extract(part)) for part in parts_for(extractor.kind)]).all()


@pytest.mark.parametrize(("precision", "tolerance"), [(Precision(), 1e-4), (processor_precision(), 0.04)])
@pytest.mark.parametrize(
    ("size", "first_block"),  # No head reads the large one's earlier blocks.
    [pytest.param(clip.BASE, 1, id="base"), pytest.param(clip.LARGE, 16, id="large", marks=pytest.mark.long)],
)
def test_quick_blocks_agree_with_timm(size, first_block, precision, tolerance):
    weights = verified_weights(size.weights, size.sha256)
    pixels = photograph().resize((224, 224))
    overlay = {"file": str(weights)}
    reference = timm.create_model(size.architecture, pretrained=True, pretrained_cfg_overlay=overlay).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(reference) | {"crop_pct": 1.0})
    with torch.inference_mode():
        blocks = reference.forward_intermediates(
            transform(pixels)[None], indices=list(range(size.depth)), return_prefix_tokens=True, intermediates_only=True
        )
    expected = torch.cat([class_token[0] for _, class_token in blocks])

    found = clip.Clip(weights, precision, size).class_tokens(torch.from_numpy(np.array(pixels))[None], size.depth)[0]

    assert ((found - expected).norm(dim=1) / expected.norm(dim=1))[first_block - 1 :].max() < tolerance


@pytest.mark.skipif(not processor_precision().int8, reason="needs AVX2")
@given(st.integers(0, 999), st.integers(1, 30), st.sampled_from([0, 1e-3, 1, 1e3]))
def test_int8_layer_is_near_the_true_one_however_unusual_its_input(seed, count, size):
    weight, bias, tokens = (
        torch.randn(shape, generator=torch.manual_seed(seed)) for shape in ((96, 64), 96, (1, count, 64))
    )
    expected = torch.nn.functional.linear(size * tokens, weight, bias)

    found = Int8Dense(weight, bias, torch.zeros(64), torch.ones(64))(size * tokens)

    assert ((found - expected).norm(dim=2) < 0.03 * expected.norm(dim=2)).all()


@pytest.mark.skipif(not processor_precision().int8, reason="needs AVX2")
@pytest.mark.parametrize("pattern", [(1, 1), (-1, -1), (1, -1), (1, 0, 0, 1), (0, 1, 1, 0), (0.3, 0.7)])
def test_int8_sums_do_not_overflow_when_every_input_is_at_its_largest(pattern):
    weight, tokens = torch.tensor(pattern).float().repeat(96, 64 // len(pattern)), torch.ones(1, 20, 64)

    found = Int8Dense(weight, torch.zeros(96), torch.zeros(64), weight.square().mean(0).sqrt() + 1e-6)(tokens)

    assert torch.allclose(found, tokens @ weight.T, rtol=0.01, atol=0.01)  # Half a level of the weights


@torch.inference_mode()
def test_localiser_is_timms_mobilenet_and_fusing_it_changes_nothing():
    reference, own = timm.create_model(localiser.ARCHITECTURE).eval(), MobileNet().eval()
    reference.load_state_dict(pretrained := load_file(verified_weights(localiser.WEIGHTS, localiser.SHA256)))
    own.load_state_dict({name: pretrained[name] for name in own.state_dict()})
    levels, frames = torch.randn(1, 3, 64, 96), torch.from_numpy(np.array(photograph().resize((96, 64))))[None]
    (spec,) = (spec for spec in load_bundle().extractors if spec.trained)
    trained = RegionNetworks.from_bytes(spec.trained).localiser

    expected, found = (one.blocks[:5](one.bn1(one.conv_stem(levels))) for one in (reference, own))

    assert torch.allclose(found, expected, atol=1e-4)
    assert torch.allclose(trained.for_scanning(torch.float32)(frames)[1], trained(frames)[1], atol=1e-3)


def test_missing_weights_are_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKESIFT_BACKBONES", str(tmp_path))

    with pytest.raises(WeightsError, match="Cannot read the backbone weights"):
        Scanner()


def test_other_weights_are_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKESIFT_BACKBONES", str(tmp_path))
    (tmp_path / clip.BASE.weights.repository).mkdir(parents=True)
    (tmp_path / str(clip.BASE.weights)).write_bytes(b"something else")

    with pytest.raises(WeightsError, match="checksum"):
        Scanner()


def test_cache_is_keyed_by_content_and_view(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKESIFT_HOME", str(tmp_path))
    extracted, extract = [], PictureStatistics.extract
    monkeypatch.setattr(PictureStatistics, "extract", lambda self, part: extracted.append(part) or extract(self, part))
    path = tmp_path / "a.png"

    def numbers(content, view=None):
        path.write_bytes(encoded(content))
        (result,) = Pipeline([PictureStatistics.current]).run([Job(path, view)])
        return result.tables["scene"].numbers

    assert numbers(blobs(0)) == numbers(blobs(0))
    assert len(extracted) == 1
    assert numbers(blobs(1)) != numbers(blobs(0)) != numbers(blobs(0), Augmentation(0))
    assert len(extracted) == 3


def test_cache_drops_its_oldest_entries(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKESIFT_HOME", str(tmp_path))
    cache = FeatureCache(max_bytes=500_000)

    for key in "abc":
        cache.put(
            key, Facts(Modality.IMAGE), FeatureTable([Place()], {"x": np.full((1, 100_000), ord(key), np.float16)})
        )

    assert cache.get("a") is None
    assert [cache.get(key)[1].vectors["x"][0, 0] for key in "bc"] == [ord("b"), ord("c")]


def test_damaged_cache_costs_no_result(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("FAKESIFT_HOME", str(tmp_path))
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "features.sqlite").write_bytes(b"rubbish" * 999)

    (result,) = Pipeline([PictureStatistics.current]).run([Job(encoded(blobs(0)))])

    assert result.tables["scene"].numbers
    assert "without the cache" in caplog.text
