"""These need a GPU, so CI skips them."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from clips import movie, music, portrait, swaying
from fakesift import Scanner
from fakesift.features import clip, whisper
from fakesift.features.face_vit import FaceRegions
from fakesift.features.hardware import Precision, has_gpu
from fakesift.features.large_face_vit import LargeFaceRegions
from fakesift.features.pipeline import Pipeline
from fakesift.features.vit import VitBlocks
from fakesift.features.workers import Workers
from fakesift.media.parts import FaceCrop, Place, Scene, Speech
from pictures import encoded, photo_crop

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")
PARTS = {
    VitBlocks: lambda seed: Scene(photo_crop(seed)),
    FaceRegions: lambda seed: FaceCrop(portrait(seed).resize((224, 224)), Place()),
    LargeFaceRegions: lambda seed: FaceCrop(portrait(seed).resize((224, 224)), Place()),
    whisper.WhisperLayers: lambda seed: Speech(music(1 + seed % 3), Place()),
}


@pytest.mark.parametrize("kind", PARTS)
def test_vectors_are_the_processors_in_any_company(kind, monkeypatch):
    parts, on_gpu = [PARTS[kind](seed) for seed in range(24)], kind(kind.current)
    for module in (clip, whisper):
        monkeypatch.setattr(module, "fastest_precision", Precision)
    on_processor = kind(kind.current)

    with ThreadPoolExecutor(12) as pool:
        together = [one.vector for one in pool.map(on_gpu.extract, parts)]

    assert on_gpu.precision == "cuda float16"
    assert np.array_equal(together, [on_gpu.extract(part).vector for part in parts])
    for part, found in zip(parts[:3], together, strict=False):
        expected = on_processor.extract(part).vector.astype(float)
        assert np.linalg.norm(found - expected) < 0.005 * np.linalg.norm(expected)


def test_workers_borrow_the_callers_gpu():
    files = [encoded(portrait()), movie(swaying(portrait(), 3))]

    scanners = (Scanner(runner=partial(runner, cache=False)) for runner in (Workers, Pipeline))
    by_workers, in_process = ([scanner.scan(file).score for file in files] for scanner in scanners)

    assert by_workers == pytest.approx(in_process, abs=1e-4)
