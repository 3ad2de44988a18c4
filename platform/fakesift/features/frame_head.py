"""The LSTM head: from block features and the localiser's, whether each of some consecutive frames was edited."""

import torch
from torch import Tensor, nn

from fakesift.features.blocks import BLOCK_FEATURES
from fakesift.features.localiser import FEATURES

INPUTS = BLOCK_FEATURES + FEATURES + 2
FROM_BLOCKS, FROM_CNN = slice(BLOCK_FEATURES), slice(BLOCK_FEATURES, INPUTS)
_WIDTH = 24


class FrameHead(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(INPUTS, 1, 1))
        self.register_buffer("scale", torch.zeros(INPUTS, 1, 1))
        self.convolve = nn.Sequential(
            nn.Conv2d(INPUTS, _WIDTH, 1),
            nn.ReLU(),
            nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1),
            nn.ReLU(),
            nn.AvgPool2d(2),
            nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1),
            nn.ReLU(),
        )
        self.decide_block = nn.Conv2d(_WIDTH, 1, 1)
        self.lstm = nn.LSTM(_WIDTH + 1, _WIDTH, batch_first=True, bidirectional=True)
        self.decide = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * _WIDTH, 1))

    def forward(self, runs: Tensor) -> tuple[Tensor, Tensor]:
        """(runs, frames, INPUTS, rows, columns) of cells in. Out: log-odds for each frame, and each of its blocks."""
        features = self.convolve((runs.flatten(0, 1) - self.mean) * self.scale)
        blocks = self.decide_block(features)
        # A forgery is a small part of a frame, so the pooling attends to the blocks most in doubt.
        attended = (features.flatten(2) * blocks.flatten(2).softmax(2)).sum(2)
        pooled = torch.cat([attended, blocks.amax((2, 3))], 1).unflatten(0, runs.shape[:2])
        frames = self.decide(self.lstm(pooled / 4)[0])[..., 0] + pooled[..., -1] / 2
        return frames, blocks[:, 0].unflatten(0, runs.shape[:2])
