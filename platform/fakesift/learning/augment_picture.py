"""Changes that leave a picture's class alone. They never see the label, so they treat all classes alike."""

import io
import math
from random import Random

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter
from torchvision.transforms import InterpolationMode, TrivialAugmentWide
from torchvision.transforms.autoaugment import _apply_op

from fakesift.domain.limits import MIN_PICTURE_SIDE_PX
from fakesift.learning.graphics import add_caption, frame_as_screenshot

_RESAMPLERS = (Image.Resampling.LANCZOS, Image.Resampling.BICUBIC)
_MAGNITUDES = 31
_TIGHT_CROP_PX = 300  # Pictures this small are often bare faces, which have no margin to spare.


def repost_picture(pixels: Image.Image, chance: Random, edited: bool) -> bytes:
    pixels = reframe(pixels, chance)
    if edited:
        pixels = chance.choice(EDITS)(pixels, chance)
    return recompress(pixels, chance)


def reframe(pixels: Image.Image, chance: Random) -> Image.Image:
    """Crop and shrink, so that shape and size say little of the class. No mirroring: it would garble real text."""
    least_share = 0.78 if max(pixels.size) > _TIGHT_CROP_PX else 0.95
    width, height = (round(side * chance.uniform(least_share, 1)) for side in pixels.size)
    left, top = chance.randint(0, pixels.width - width), chance.randint(0, pixels.height - height)
    least, most = (MIN_PICTURE_SIDE_PX, 320) if chance.random() < 0.03 else (320, 1000)
    scale = min(1, math.exp(chance.uniform(math.log(least), math.log(most))) / min(width, height))
    size = (round(width * scale), round(height * scale))
    return pixels.resize(size, chance.choice(_RESAMPLERS), box=(left, top, left + width, top + height))


def recompress(pixels: Image.Image, chance: Random) -> bytes:
    """Save as a platform would, so that the original's format says little of the class."""
    saved = io.BytesIO()
    quality = chance.randint(68, 95)
    if chance.random() < 0.08 and max(pixels.size) < 16384:  # WebP's limit
        pixels.save(saved, "WEBP", quality=quality, method=0)
    else:
        pixels.save(saved, "JPEG", quality=quality)
    return saved.getvalue()


def trivial_augment(pixels: Image.Image, chance: Random) -> Image.Image:
    """One of TrivialAugment's operations at a random strength.

    torchvision's own transform draws from the global generator, which threads cannot seed apart.
    """
    name, (strengths, signed) = chance.choice(list(TrivialAugmentWide()._augmentation_space(_MAGNITUDES).items()))
    strength = float(strengths[chance.randrange(_MAGNITUDES)]) if strengths.ndim else 0.0
    sign = chance.choice((-1, 1)) if signed else 1
    augmented: Image.Image = _apply_op(pixels, name, sign * strength, InterpolationMode.BILINEAR, fill=None)
    return augmented


def tilt(pixels: Image.Image, chance: Random) -> Image.Image:
    """As if the camera were held askew: each corner moves inwards on its own."""
    corners = ((0, 0), (0, 1), (1, 1), (1, 0))
    quad = [
        abs(at - chance.uniform(0, 0.15)) * side
        for corner in corners
        for at, side in zip(corner, pixels.size, strict=True)
    ]
    return pixels.transform(pixels.size, Image.Transform.QUAD, quad, Image.Resampling.BICUBIC)


def relight(pixels: Image.Image, chance: Random) -> Image.Image:
    """Change exposure and white balance, and let the light fall off to one side."""
    levels = np.arange(256) / 255
    gamma = math.exp(chance.uniform(-0.4, 0.4))
    curves = [np.clip(levels**gamma * chance.uniform(0.88, 1.12), 0, 1) for _ in range(3)]
    lit = pixels.point(np.rint(np.concatenate(curves) * 255).astype(int).tolist())
    falloff = Image.linear_gradient("L").rotate(chance.randrange(0, 360, 90)).resize(pixels.size)
    return Image.composite(lit, ImageEnhance.Brightness(lit).enhance(chance.uniform(0.6, 1)), falloff)


def polish(pixels: Image.Image, chance: Random) -> Image.Image:
    """Retouch as a photographer would, so that a glossy look is not taken for a generator's."""
    if chance.random() < 0.5:
        pixels = pixels.filter(ImageFilter.MedianFilter(3))
    if chance.random() < 0.5:
        outside = Image.radial_gradient("L").point(lambda distance: (distance - 70) * 3).resize(pixels.size)
        pixels = Image.composite(pixels.filter(ImageFilter.GaussianBlur(min(pixels.size) / 120)), pixels, outside)
    pixels = pixels.filter(ImageFilter.UnsharpMask(chance.uniform(1, 12), chance.randint(20, 90), 0))
    pixels = ImageEnhance.Color(pixels).enhance(chance.uniform(1, 1.5))
    return ImageEnhance.Contrast(pixels).enhance(chance.uniform(1, 1.25))


EDITS = (trivial_augment, tilt, relight, polish, add_caption, frame_as_screenshot)
