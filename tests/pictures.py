"""Pictures for tests: made here, or from the two photographs that scikit-learn ships."""

import io
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageFilter, ImageOps
from sklearn.datasets import load_sample_images

SHARED = Path(__file__).parents[2] / "shared"


@cache
def _photographs():
    return [Image.fromarray(levels) for levels in load_sample_images().images]


def photograph(number=0):
    return _photographs()[number].copy()


def photo_crop(seed):
    chance = Random(seed)
    left, top = chance.randrange(300), chance.randrange(150)
    return photograph(seed % 2).crop((left, top, left + 320, top + 260))


def blobs(seed):
    """Stands in for a generator's output where a class must be easy to learn."""
    levels = np.random.default_rng(seed).integers(0, 256, (7, 8, 3), dtype=np.uint8)
    return Image.fromarray(levels).resize((320, 260), Image.Resampling.BICUBIC).filter(ImageFilter.GaussianBlur(4))


def stripes(seed):
    levels = np.random.default_rng(seed).integers(0, 256, (1, 40, 3), dtype=np.uint8)
    return Image.fromarray(levels).resize((320, 260), Image.Resampling.NEAREST)


def encoded(picture, kind="PNG", **options):
    saved = io.BytesIO()
    picture.save(saved, kind, **options)
    return saved.getvalue()


def write_classes(root, makers, seeds):
    for label, make in makers.items():
        (root / label).mkdir(parents=True)
        for seed in seeds:
            make(seed).save(root / label / f"{seed}.jpg", quality=92)
    return root


def with_copy(picture, source, corner, angle=0, scale=1, mirrored=False):
    """The picture with its `source` box pasted at `corner`, and the copy's box."""
    patch = picture.crop(source).convert("RGBA")
    patch = patch.resize([round(side * scale) for side in patch.size], Image.Resampling.BICUBIC)
    patch = (ImageOps.mirror(patch) if mirrored else patch).rotate(angle, Image.Resampling.BICUBIC, expand=True)
    forged = picture.copy()
    forged.paste(patch, corner, patch)
    return forged, (*corner, corner[0] + patch.width, corner[1] + patch.height)


def overlap(one, other):
    """Intersection over union."""
    width, height = (max(0, min(one[n + 2], other[n + 2]) - max(one[n], other[n])) for n in (0, 1))
    return width * height / (sum((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other)) - width * height)
