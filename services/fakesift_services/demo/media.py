"""Media for the demonstration: drawn graphics, and pieces of the two photographs that scikit-learn ships."""

import io
from functools import cache
from random import Random

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

from fakesift.learning.augment_sound import encode_sound
from fakesift.learning.encode import encoded
from fakesift.learning.graphics import draw_graphic
from fakesift.learning.voices import SENTENCES, VOICES, speak

_SIDE_PX = 256


@cache
def _photographs() -> list[Image.Image]:
    return [Image.fromarray(levels) for levels in load_sample_images().images]


def snapshot(seed: int) -> Image.Image:
    """One of many real pictures that are seldom duplicates of each other."""
    if seed % 2:
        return Image.open(io.BytesIO(draw_graphic(seed))).convert("RGB").resize((_SIDE_PX, _SIDE_PX))
    chance = Random(seed)
    side = chance.randrange(90, 200)
    left, top = chance.randrange(640 - side), chance.randrange(427 - side)
    crop = _photographs()[seed % 8 == 0].crop((left, top, left + side, top + side))
    return crop.rotate(90 * chance.randrange(4)).resize((_SIDE_PX, _SIDE_PX), Image.Resampling.BICUBIC)


def mosaic(seed: int) -> Image.Image:
    """Stands in for a generator that the default model has never met."""
    colours = Image.fromarray(np.random.default_rng(seed).integers(0, 256, (7, 8, 3), dtype=np.uint8))
    tiles = Random(seed).randrange(14, 30)
    picture = (colours if seed % 3 else snapshot(2 * seed + 10_000)).resize((tiles, tiles), Image.Resampling.BICUBIC)
    return picture.resize((_SIDE_PX, _SIDE_PX), Image.Resampling.NEAREST)


def with_copied_region(seed: int) -> Image.Image:
    chance, picture = Random(seed), _photographs()[0].copy()
    left, top = chance.randrange(90, 190), chance.randrange(110, 220)
    picture.paste(
        picture.crop((left, top, left + 100, top + 100)), (chance.randrange(400, 530), chance.randrange(230, 320))
    )
    left, top = chance.randrange(80), chance.randrange(100)
    return picture.crop((left, top, 640, 427))


def jpeg(picture: Image.Image) -> bytes:
    picture.save(saved := io.BytesIO(), "JPEG", quality=90)
    return saved.getvalue()


def cut_video() -> bytes:
    """A camera drifts across a photograph, and a second of that is missing."""
    corners = ((10 + 1.3 * frame, 90 + 40 * np.sin(frame / 37)) for frame in (*range(60), *range(90, 150)))
    frames = (
        _photographs()[0].resize((400, 260), Image.Resampling.BICUBIC, (x, y, x + 400, y + 260)) for x, y in corners
    )
    return encoded(map(np.asarray, frames), crf=20)


def synthetic_speech(seed: int) -> bytes:
    return encode_sound(speak(VOICES[1], SENTENCES[seed], Random(seed)))
