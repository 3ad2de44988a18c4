"""The middle blocks of a ViT, where a generator's traces are not yet folded into meaning."""

from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn.functional import layer_norm

from fakesift.features.clip import BASE, SIDE_PX, Clip, clip_describer
from fakesift.features.extractor import Extraction, ExtractorSpec
from fakesift.features.hardware import fastest_precision
from fakesift.media.parts import Kind, Scene

FIRST_BLOCK = 5  # Counted from 1
OVERVIEW_LAST_BLOCK = 11
CLOSE_UP_LAST_BLOCK = 8
LATE_OVERVIEW = ((9 - FIRST_BLOCK) * 768, (OVERVIEW_LAST_BLOCK + 1 - FIRST_BLOCK) * 768)  # A span of the vector
_LEAST_SHARE_SEEN = 2 / 3


class VitBlocks:
    """Class tokens of an overview, for lighting and layout, and of a close-up, for texture: 11 x 768 numbers."""

    current: ClassVar = ExtractorSpec("vit", 1, BASE.sha256)
    kind: ClassVar = Kind.SCENE

    def __init__(self, spec: ExtractorSpec) -> None:
        self._describe = clip_describer(spec.weights_sha256, _class_tokens)
        self.precision = str(fastest_precision())

    def extract(self, part: Scene) -> Extraction:
        return Extraction(vector=self._describe(views_of(part.pixels)))


def views_of(pixels: Image.Image) -> NDArray[np.uint8]:
    """The overview and the close-up."""
    short = min(pixels.size)
    # Beyond 3:2 the overview is squeezed as well as cropped, so that most of a picture is always seen.
    overview = _centre(pixels, *(max(short, side * _LEAST_SHARE_SEEN) for side in pixels.size))
    close_side = min(short, max(SIDE_PX, short / 2))
    return np.stack([np.asarray(view) for view in (overview, _centre(pixels, close_side, close_side))])


def _class_tokens(clip: Clip, views: Tensor) -> Tensor:
    passes = zip(views.unbind(1), (OVERVIEW_LAST_BLOCK, CLOSE_UP_LAST_BLOCK), strict=True)
    tokens = torch.cat([clip.class_tokens(view, depth)[:, FIRST_BLOCK - 1 :] for view, depth in passes], 1)
    return layer_norm(tokens, tokens.shape[-1:]).flatten(1)


def _centre(pixels: Image.Image, width: float, height: float) -> Image.Image:
    left, top = (pixels.width - width) / 2, (pixels.height - height) / 2
    return pixels.resize((SIDE_PX, SIDE_PX), Image.Resampling.BICUBIC, box=(left, top, left + width, top + height))
