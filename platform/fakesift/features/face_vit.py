"""The later blocks of a ViT on a face, pooled by region."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import layer_norm

from fakesift.features.clip import BASE, Clip, clip_describer
from fakesift.features.extractor import Extraction, ExtractorSpec
from fakesift.features.hardware import fastest_precision
from fakesift.media.parts import FaceCrop, Kind

FIRST_BLOCK = 8  # Counted from 1
HIDDEN_BLOCK = 9
_INNER, _MOUTH = np.s_[3:13, 3:11], np.s_[9:13, 4:10]  # Rows and columns of patches


class FaceRegions:
    """A swap changes the inner face and lip-sync the mouth, so each is pooled apart.

    For four blocks, the class token and the mean tokens of both regions; then one block's hidden units over the
    mouth: 4 x 3 x 768 + 3072 numbers.
    """

    current: ClassVar = ExtractorSpec("face_vit", 1, BASE.sha256)
    kind: ClassVar = Kind.FACE

    def __init__(self, spec: ExtractorSpec) -> None:
        self._describe = clip_describer(spec.weights_sha256, _pooled)
        self.precision = str(fastest_precision())

    def extract(self, part: FaceCrop) -> Extraction:
        return Extraction(vector=self._describe(np.array(part.pixels)))


def _pooled(clip: Clip, faces: Tensor) -> Tensor:
    tokens, pooled = clip.embed(faces), []
    for number, block in enumerate(clip.blocks, 1):
        tokens = block.attend(tokens)
        hidden = block.hidden(tokens)
        tokens = block.narrow(hidden).add_(tokens)
        if number >= FIRST_BLOCK:
            levelled = layer_norm(tokens, tokens.shape[-1:])
            pooled += [levelled[:, 0], clip.mean_over(levelled, _INNER), clip.mean_over(levelled, _MOUTH)]
        if number == HIDDEN_BLOCK:
            mouth_units = clip.mean_over(hidden, _MOUTH)
    return torch.cat([*pooled, mouth_units], 1)
