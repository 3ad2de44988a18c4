import numpy as np
import pytest
import timm
import torch
from PIL import Image

from fakesift import Scanner, WeightsError
from fakesift.features import clip
from fakesift.features.cache import ExtractionCache
from fakesift.features.extractor import Extraction
from fakesift.features.pipeline import Job, Pipeline
from fakesift.features.registry import EXTRACTORS
from fakesift.features.statistics import PictureStatistics
from fakesift.features.vit import VitBlocks
from fakesift.features.weights import verified_weights
from fakesift.learning.augment import Augmentation
from fakesift.media.pictures import Picture
from pictures import blobs, encoded, photo_crop, photograph


def as_picture(pixels):
    return Picture(pixels, *pixels.size)


def flat(extraction):
    return np.concatenate([list(extraction.numbers.values()), [] if extraction.vector is None else extraction.vector])


@pytest.mark.parametrize("kind", EXTRACTORS)
class TestEveryExtractor:
    @pytest.fixture
    def extractor(self, kind):
        return kind(kind.current)

    def test_result_does_not_depend_on_the_batch(self, extractor):
        batch = [as_picture(photo_crop(0)), as_picture(blobs(0)), as_picture(photo_crop(1))]

        together = extractor.extract(batch)

        assert np.array_equal(flat(together[1]), flat(extractor.extract(batch[1:2])[0]))
        assert not np.array_equal(flat(together[0]), flat(together[1]))

    def test_odd_shapes_give_finite_numbers_of_one_length(self, extractor):
        shapes = [(64, 64), (64, 5000), (5000, 64), (641, 639)]
        batch = [as_picture(photograph().resize(size)) for size in shapes] + [as_picture(Image.new("RGB", (99, 99)))]

        assert np.isfinite([flat(one) for one in extractor.extract(batch)]).all()


@pytest.mark.parametrize(("allow_bf16", "tolerance"), [(False, 1e-4), (True, 0.04)])
def test_quick_blocks_agree_with_timm(monkeypatch, allow_bf16, tolerance):
    if not allow_bf16:
        monkeypatch.setattr(clip, "_has_fast_bf16", lambda: False)
    checksum = VitBlocks.current.weights_sha256
    pixels = photograph().resize((224, 224))
    overlay = {"file": str(verified_weights(clip.WEIGHTS, checksum))}
    reference = timm.create_model(clip.ARCHITECTURE, pretrained=True, pretrained_cfg_overlay=overlay).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(reference) | {"crop_pct": 1.0})
    with torch.inference_mode():
        blocks = reference.forward_intermediates(
            transform(pixels)[None], indices=list(range(11)), return_prefix_tokens=True, intermediates_only=True
        )
    expected = torch.cat([class_token[0] for _, class_token in blocks])

    found = clip.Clip(checksum, 11).class_tokens(pixels, 11)

    assert ((found - expected).norm(dim=1) / expected.norm(dim=1)).max() < tolerance


def test_missing_weights_are_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKESIFT_BACKBONES", str(tmp_path))

    with pytest.raises(WeightsError, match="Cannot read the backbone weights"):
        Scanner()


def test_other_weights_are_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKESIFT_BACKBONES", str(tmp_path))
    (tmp_path / clip.WEIGHTS.repository).mkdir(parents=True)
    (tmp_path / str(clip.WEIGHTS)).write_bytes(b"something else")

    with pytest.raises(WeightsError, match="checksum"):
        Scanner()


def test_cache_is_keyed_by_content_and_view(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKESIFT_HOME", str(tmp_path))
    extracted, extract = [], PictureStatistics.extract
    monkeypatch.setattr(
        PictureStatistics, "extract", lambda self, batch: extracted.extend(batch) or extract(self, batch)
    )
    path = tmp_path / "a.png"

    def numbers(content, view=None):
        path.write_bytes(encoded(content))
        (result,) = Pipeline([PictureStatistics.current]).run([Job(path, (view,))])
        return result.views[0].extractions["statistics"].numbers

    assert numbers(blobs(0)) == numbers(blobs(0))
    assert len(extracted) == 1
    assert numbers(blobs(1)) != numbers(blobs(0)) != numbers(blobs(0), Augmentation(0))
    assert len(extracted) == 3


def test_cache_drops_its_oldest_entries(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKESIFT_HOME", str(tmp_path))
    cache = ExtractionCache(max_entries=2)

    for key in "abc":
        cache.put(key, Extraction(vector=np.float16([ord(key)])))

    assert cache.get("a") is None
    assert [cache.get(key).vector[0] for key in "bc"] == [ord("b"), ord("c")]


def test_damaged_cache_costs_no_result(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("FAKESIFT_HOME", str(tmp_path))
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "extractions.sqlite").write_bytes(b"rubbish" * 999)

    (result,) = Pipeline([PictureStatistics.current]).run([Job(encoded(blobs(0)))])

    assert result.views[0].extractions["statistics"].numbers
    assert "without the cache" in caplog.text
