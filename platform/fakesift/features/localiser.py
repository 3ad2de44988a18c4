"""MobileNetV2 over a whole frame, deciding of each block whether it was cloned, spliced or inpainted."""

from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pixel_unshuffle

from fakesift.features.weights import HubFile

ARCHITECTURE = "mobilenetv2_100.ra_in1k"
WEIGHTS = HubFile(f"timm/{ARCHITECTURE}", "5afa12513b048c79b9147a5d210e9bdc50035481", "model.safetensors")
SHA256 = "55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e"
CELL_PX = 16  # Half a block
FEATURES = 48
_RESIDUAL_LEVELS = 4


class Localiser(nn.Module):
    """The backbone stops at stride 16: its later stages know what things are, and forget how their edges look."""

    def __init__(self, backbone: Any = None) -> None:
        super().__init__()
        backbone = backbone or timm.create_model(ARCHITECTURE)
        self.stem, self.residual_stem = backbone.conv_stem, nn.Conv2d(3, 32, 3, 2, 1, bias=False)
        self.fine, self.coarse = nn.Sequential(backbone.bn1, *backbone.blocks[:3]), backbone.blocks[3:5]
        self.mix = _layer(4 * 32 + 96, FEATURES, 1)
        self.context = nn.ModuleList(_layer(FEATURES, FEATURES, 3, dilation) for dilation in (1, 2, 3))
        self.decide = nn.Conv2d(FEATURES, 2, 1)

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """(n, height, width, 3) of uint8, in whole blocks.

        For each cell: FEATURES numbers, and the log-odds that it is forged and, if it is, that it was inpainted.
        """
        levels = frames.permute(0, 3, 1, 2).float()
        # Grain is a few levels deep, and would be lost beside the picture itself.
        residual = (levels - avg_pool2d(levels, 3, 1, 1, count_include_pad=False)) / _RESIDUAL_LEVELS
        fine = self.fine(self.stem((levels - 115) / 58) + self.residual_stem(residual.clamp(-2, 2)))
        features = self.mix(torch.cat([pixel_unshuffle(fine, 2), self.coarse(fine)], 1))
        for layer in self.context:
            features = features + layer(features)
        return features, self.decide(features).float()


def _layer(inputs: int, outputs: int, side: int, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, side, padding=dilation * (side // 2), dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def by_block(cells: NDArray[Any]) -> NDArray[np.float32]:
    """The mean of each block's four cells, along the last two axes."""
    *others, rows, columns = cells.shape
    return np.asarray(cells.reshape(*others, rows // 2, 2, columns // 2, 2).mean(axis=(-3, -1)), np.float32)
