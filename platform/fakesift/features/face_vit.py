"""The later blocks of a ViT on a face, pooled by region."""

from typing import ClassVar

import numpy as np
import torch
from torch.nn.functional import layer_norm

from fakesift.features.clip import GRID, SHA256, shared_clip
from fakesift.features.extractor import Extraction, ExtractorSpec
from fakesift.media.parts import FaceCrop, Kind

FIRST_BLOCK = 8  # Counted from 1
HIDDEN_BLOCK = 9
_INNER, _MOUTH = np.s_[3:13, 3:11], np.s_[9:13, 4:10]  # Rows and columns of patches


class FaceRegions:
    """A swap changes the inner face and lip-sync the mouth, so each is pooled apart.

    For four blocks, the class token and the mean tokens of both regions; then one block's hidden units over the
    mouth: 4 x 3 x 768 + 3072 numbers.
    """

    current: ClassVar = ExtractorSpec("face_vit", 1, SHA256)
    kind: ClassVar = Kind.FACE

    def __init__(self, spec: ExtractorSpec) -> None:
        self._clip = shared_clip(spec.weights_sha256)
        self.precision = str(self._clip.dtype)
        inner, mouth = regions = torch.zeros(2, GRID, GRID)
        inner[_INNER] = mouth[_MOUTH] = 1
        self._regions = regions.flatten(1) / regions.sum((1, 2))[:, None]

    @torch.inference_mode()
    def extract(self, part: FaceCrop) -> Extraction:
        tokens, pooled = self._clip.embed(part.pixels), []
        for number, block in enumerate(self._clip.blocks, 1):
            tokens = block.attend(tokens)
            hidden = block.hidden(tokens)
            tokens = tokens + block.narrow(hidden)
            if number >= FIRST_BLOCK:
                levelled = layer_norm(tokens, tokens.shape[-1:]).float()
                pooled += [levelled[:1], self._regions @ levelled[1:]]
            if number == HIDDEN_BLOCK:
                mouth_units = self._regions[1] @ hidden[1:].float()
        return Extraction(vector=torch.cat([torch.cat(pooled).flatten(), mouth_units]).half().numpy())
