"""The middle blocks of a ViT, where a generator's traces are not yet folded into meaning."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from PIL import Image
from torch.nn.functional import layer_norm

from fakesift.features.clip import SIDE_PX, Clip
from fakesift.features.extractor import Extraction, ExtractorSpec
from fakesift.media.pictures import Picture

FIRST_BLOCK = 5  # Counted from 1
OVERVIEW_LAST_BLOCK = 11
CLOSE_UP_LAST_BLOCK = 8
_LEAST_SHARE_SEEN = 2 / 3


class VitBlocks:
    """Class tokens of an overview, for lighting and layout, and of a close-up, for texture: 11 x 768 numbers."""

    current: ClassVar = ExtractorSpec("vit", 1, "4b8699299b1e8997753c64b052ba32031449d5d853f55a039148560ee02b820f")

    def __init__(self, spec: ExtractorSpec) -> None:
        self._clip = Clip(spec.weights_sha256, OVERVIEW_LAST_BLOCK)
        self.precision = str(self._clip.dtype)

    def skip_reason(self, picture: Picture) -> str | None:
        return None

    def extract(self, batch: Sequence[Picture]) -> list[Extraction]:
        return [self._extract(picture.pixels) for picture in batch]

    def _extract(self, pixels: Image.Image) -> Extraction:
        short = min(pixels.size)
        # Beyond 3:2 the overview is squeezed as well as cropped, so that most of a picture is always seen.
        overview = _centre(pixels, *(max(short, side * _LEAST_SHARE_SEEN) for side in pixels.size))
        close_side = min(short, max(SIDE_PX, short / 2))
        close_up = _centre(pixels, close_side, close_side)
        passes = ((overview, OVERVIEW_LAST_BLOCK), (close_up, CLOSE_UP_LAST_BLOCK))
        tokens = torch.cat([self._clip.class_tokens(view, depth)[FIRST_BLOCK - 1 :] for view, depth in passes])
        return Extraction(vector=layer_norm(tokens, tokens.shape[-1:]).flatten().half().numpy())


def _centre(pixels: Image.Image, width: float, height: float) -> Image.Image:
    left, top = (pixels.width - width) / 2, (pixels.height - height) / 2
    return pixels.resize((SIDE_PX, SIDE_PX), Image.Resampling.BICUBIC, box=(left, top, left + width, top + height))
