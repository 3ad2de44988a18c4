"""A few readable measures of a picture's look, which tell the ensemble when to trust a head less."""

from typing import ClassVar

import numpy as np
from PIL import Image, ImageFilter

from fakesift.features.extractor import Extraction, ExtractorSpec
from fakesift.media.parts import Kind, Scene

_SIDE_PX = 256
_TILE_PX = 16


class PictureStatistics:
    """Measured at one small size, so that neither the file's size nor its format shows in them."""

    current: ClassVar = ExtractorSpec("statistics", 1)
    kind: ClassVar = Kind.SCENE
    precision = "float32"

    def __init__(self, spec: ExtractorSpec) -> None:
        pass

    def extract(self, part: Scene) -> Extraction:
        return Extraction(_measure(part.pixels))


def _measure(pixels: Image.Image) -> dict[str, float]:
    small = pixels.resize((_SIDE_PX, _SIDE_PX), Image.Resampling.BOX)
    grey = small.convert("L")
    luma = np.asarray(grey, np.float32)
    detail = np.abs(luma - np.asarray(grey.filter(ImageFilter.BoxBlur(1))))
    tiles = _SIDE_PX // _TILE_PX
    tile_detail = np.log1p(detail.reshape(tiles, _TILE_PX, tiles, _TILE_PX).mean(axis=(1, 3)))
    red, green, blue = (np.asarray(band, np.float32) for band in small.split())
    measures = {
        "brightness": luma.mean() / 255,
        "contrast": luma.std() / 255,
        "colourfulness": np.hypot((red - green).std(), ((red + green) / 2 - blue).std()) / 255,
        "fine_detail": tile_detail.mean(),
        "detail_spread": tile_detail.std(),
        "flat_share": (tile_detail < 0.1).mean(),
    }
    return {name: float(value) for name, value in measures.items()}
