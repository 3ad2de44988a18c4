"""MobileNetV2 over a whole frame, deciding of each block whether it was cloned, spliced or inpainted."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import pad, pixel_unshuffle

from fakesift.features.convolutions import RELU, Norm, fuse
from fakesift.features.mobilenet import MobileNet
from fakesift.features.weights import HubFile

ARCHITECTURE = "mobilenetv2_100.ra_in1k"
WEIGHTS = HubFile(f"timm/{ARCHITECTURE}", "5afa12513b048c79b9147a5d210e9bdc50035481", "model.safetensors")
SHA256 = "55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e"
CELL_PX = 16  # Half a block
FEATURES = 48
_RESIDUAL_LEVELS = 4


class Localiser(nn.Module):
    """The backbone stops at stride 16: its later stages know what things are, and forget how their edges look."""

    def __init__(self, backbone: MobileNet | None = None) -> None:
        super().__init__()
        backbone = backbone or MobileNet()
        self.stem, self.residual_stem = backbone.conv_stem, nn.Conv2d(3, 32, 3, 2, 1, bias=False)
        self.fine, self.coarse = nn.Sequential(backbone.bn1, *backbone.blocks[:3]), backbone.blocks[3:]
        self.mix = _layer(4 * 32 + 96, FEATURES, 1)
        self.context = nn.ModuleList(_layer(FEATURES, FEATURES, 3, dilation) for dilation in (1, 2, 3))
        self.decide = nn.Conv2d(FEATURES, 2, 1)

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """(n, height, width, 3) of uint8, in whole blocks.

        For each cell: FEATURES numbers, and the log-odds that it is forged and, if it is, that it was inpainted.
        """
        levels = frames.permute(0, 3, 1, 2).float()
        # Grain is a few levels deep, and would be lost beside the picture itself.
        residual = (levels - _local_means(levels)) / _RESIDUAL_LEVELS
        fine = self.fine(self.stem((levels - 115) / 58) + self.residual_stem(residual.clamp(-2, 2)))
        features = self.mix(torch.cat([pixel_unshuffle(fine, 2), self.coarse(fine)], 1))
        for layer in self.context:
            features = features + layer(features)
        return features, self.decide(features).float()

    def for_scanning(self, dtype: torch.dtype) -> Self:
        """The first block, which sees the grain, and the head stay in fp32: they would lose most by rounding."""
        quick = deepcopy(self)
        for stages in (quick.fine[2:], quick.coarse):
            fuse(stages, dtype)
        fuse(quick, torch.float32)
        return quick


def _local_means(levels: Tensor) -> Tensor:
    """Of 3 x 3 pixels, or those that are in the picture. avg_pool2d takes ten times as long on three colours."""

    def sums(maps: Tensor) -> Tensor:
        padded = pad(maps.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
        rows = (padded[:, :-2] + padded[:, 1:-1]).add_(padded[:, 2:])
        return (rows[:, :, :-2] + rows[:, :, 1:-1]).add_(rows[:, :, 2:]).permute(0, 3, 1, 2)

    return sums(levels).div_(sums(torch.ones_like(levels[:1])))


def _layer(inputs: int, outputs: int, side: int, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, side, padding=dilation * (side // 2), dilation=dilation, bias=False)
    return nn.Sequential(convolution, Norm(outputs, RELU))


def by_block(cells: NDArray[Any]) -> NDArray[np.float32]:
    """The mean of each block's four cells, along the last two axes."""
    *others, rows, columns = cells.shape
    return np.asarray(cells.reshape(*others, rows // 2, 2, columns // 2, 2).mean(axis=(-3, -1)), np.float32)
