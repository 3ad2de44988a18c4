"""Neural style transfer, after Gatys and others, as a view that the pipeline can extract and cache."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import BinaryIO

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from fakesift.features.fusion import pretrained
from fakesift.features.localiser import ARCHITECTURE
from fakesift.learning.augment_picture import recompress, reframe
from fakesift.media.pictures import decode_picture
from fakesift.media.sources import opened

_VERSION = 1  # Part of the cache key: raise it whenever a copy changes.
_SIDE_PX = 160
_STAGES, _STEPS, _STEP = 3, 12, 0.08
_CONTENT_WEIGHT = 0.3
_MEAN, _DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


@dataclass(frozen=True)
class Restyled:
    """A picture in the colours and textures of the picture at `style`, reposted."""

    style: Path
    style_hash: str

    @property
    def key(self) -> str:
        return f"restyled-{_VERSION}-{self.style_hash}"

    def __call__(self, file: BinaryIO, content_hash: str) -> bytes:
        chance = Random(f"{self.key}-{content_hash}")
        with opened(self.style) as style:
            restyled = restyle(reframe(decode_picture(file).pixels, chance), decode_picture(style).pixels)
        return recompress(restyled, chance)


def restyle(content: Image.Image, style: Image.Image) -> Image.Image:
    """The change is found at a small size and added at the full one, so the grain that tells the class is kept."""
    start, wanted = _levels(content), _levels(style)
    with torch.no_grad():
        layout, textures = _maps(start)[-1], [_gram(one) for one in _maps(wanted)]
    change = (wanted.mean((2, 3), True) - start.mean((2, 3), True)).expand_as(start).clone().requires_grad_()
    optimiser = torch.optim.Adam([change], _STEP)
    with torch.enable_grad():
        for _ in range(_STEPS):
            maps = _maps(start + change)
            loss = _CONTENT_WEIGHT * _share_missed(maps[-1], layout)
            for own, texture in zip(maps, textures, strict=True):
                loss = loss + _share_missed(_gram(own), texture)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    added = cv2.resize(
        change.detach()[0].permute(1, 2, 0).numpy() * _DEVIATION, content.size, None, 0, 0, cv2.INTER_CUBIC
    )
    return Image.fromarray((np.asarray(content) + added).round().clip(0, 255).astype(np.uint8))


def _levels(pixels: Image.Image) -> Tensor:
    small = np.asarray(pixels.resize((_SIDE_PX, _SIDE_PX), Image.Resampling.BILINEAR))
    return torch.from_numpy((small - _MEAN) / _DEVIATION)[None].permute(0, 3, 1, 2)


def _maps(levels: Tensor) -> list[Tensor]:
    maps = [levels]
    for stage in _stages():
        maps.append(stage(maps[-1]))
    return maps[1:]


def _gram(maps: Tensor) -> Tensor:
    rows = maps[0].flatten(1)
    return rows @ rows.T / rows.shape[1]


def _share_missed(found: Tensor, wanted: Tensor) -> Tensor:
    return mse_loss(found, wanted) / wanted.square().mean().clamp(min=1e-6)


@cache
def _stages() -> list[nn.Module]:
    network = pretrained(ARCHITECTURE).requires_grad_(False)
    return [nn.Sequential(network.conv_stem, network.bn1), *network.blocks[:_STAGES]]
