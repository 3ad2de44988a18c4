"""The late blocks of the large ViT on a face, which find more swaps at over four times the cost."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import layer_norm

from fakesift.features.clip import LARGE, Clip, clip_describer
from fakesift.features.extractor import Extraction, ExtractorSpec
from fakesift.features.hardware import fastest_precision
from fakesift.media.parts import FaceCrop, Kind

_BLOCKS = (16, 18, 20, 22)  # Counted from 1
_INNER, _MOUTH = np.s_[3:15, 3:13], np.s_[10:15, 5:11]  # Rows and columns of patches


class LargeFaceRegions:
    """For four blocks, the class token and the mean tokens of the inner face and the mouth: 4 x 3 x 1024 numbers."""

    current: ClassVar = ExtractorSpec("large_face_vit", 1, LARGE.sha256)
    kind: ClassVar = Kind.FACE

    def __init__(self, spec: ExtractorSpec) -> None:
        self._describe = clip_describer(spec.weights_sha256, _pooled, LARGE)
        self.precision = str(fastest_precision())

    def extract(self, part: FaceCrop) -> Extraction:
        return Extraction(vector=self._describe(np.array(part.pixels)))


def _pooled(clip: Clip, faces: Tensor) -> Tensor:
    tokens, pooled = clip.embed(faces), []
    for number, block in enumerate(clip.blocks, 1):
        tokens = block.attend(tokens)
        tokens = block.narrow(block.hidden(tokens)).add_(tokens)
        if number in _BLOCKS:
            levelled = layer_norm(tokens, tokens.shape[-1:])
            pooled += [levelled[:, 0], clip.mean_over(levelled, _INNER), clip.mean_over(levelled, _MOUTH)]
    return torch.cat(pooled, 1)
