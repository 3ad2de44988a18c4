"""The trained networks that look for edited regions, and the steps that scanning and training both take with them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load, save
from torch import Tensor, nn

from fakesift.features.blocks import block_features
from fakesift.features.copy_move.judge import MEASURES, TwinJudge
from fakesift.features.copy_move.measures import drawn_measures
from fakesift.features.copy_move.twins import Twins, find_twins
from fakesift.features.frame_head import FrameHead
from fakesift.features.hardware import processor_precision
from fakesift.features.localiser import FEATURES, Localiser
from fakesift.media.detail import in_whole_blocks

Floats = NDArray[Any]
_MOST_TWIN_PIXELS = 400_000
_LEAST_HEAT = -9


@dataclass(frozen=True)
class Look:
    """At some frames. `cells` is (frames, channels, rows, columns): the localiser's features, then its two outputs.

    `twins` are in the first frame.
    """

    frames: NDArray[np.uint8]
    cells: Tensor
    twins: list[Twins]

    @cached_property
    def covers(self) -> list[list[Floats]]:
        return [[_cover(region, self.cells[0, 0].numpy()) for region in one.regions] for one in self.twins]

    @cached_property
    def seams(self) -> Floats:
        """The localiser's highest log-odds in each region of each pair."""
        heat = self.cells[0, -2].numpy()
        return np.reshape([heat[one > 0].max(initial=_LEAST_HEAT) for pair in self.covers for one in pair], (-1, 2))

    @cached_property
    def measures(self) -> Floats:
        """What the judge takes: a row for each pair, ending with the localiser's features that both regions have."""
        own = [[value for _, value in sorted(one.measures.items())] for one in self.twins]
        cells, rows = self.cells[0, :FEATURES].numpy(), []
        drawn = drawn_measures(self.frames[0], [one.regions[0] for one in self.twins])
        for known, seams, looks, covers in zip(own, np.sort(self.seams), drawn, self.covers, strict=True):
            seen = np.minimum(*((cells * (cover + 1e-6)).sum(axis=(1, 2)) / (cover + 1e-6).sum() for cover in covers))
            rows.append([*known, *seams, *looks, *seen])
        return np.array(rows, np.float32).reshape(-1, MEASURES)


class RegionNetworks(nn.Module):
    """They are small, and stay on the processor."""

    def __init__(self, localiser: Localiser | None = None) -> None:
        super().__init__()
        self.localiser = (localiser or Localiser()).to(memory_format=torch.channels_last)
        self.judge: TwinJudge | None = None  # These are trained later, each on what those before it give.
        self.frame_head: FrameHead | None = None
        self.eval()

    @classmethod
    def from_bytes(cls, weights: bytes) -> Self:
        state, networks = load(weights), cls()
        present = {name.partition(".")[0] for name in state}
        networks.judge = TwinJudge() if "judge" in present else None
        networks.frame_head = FrameHead() if "frame_head" in present else None
        networks.load_state_dict(state)
        return networks.eval()

    def to_bytes(self) -> bytes:
        """Filters are kept in half precision. Their scales are not, since some are tiny."""
        state = self.state_dict().items()
        return save({name: (one.half() if one.ndim == 4 else one).contiguous() for name, one in state})

    @cached_property
    def _quick_localiser(self) -> Localiser:
        return self.localiser.for_scanning(processor_precision().products)

    @torch.inference_mode()
    def look(self, frames: NDArray[np.uint8]) -> Look:
        grey = cv2.cvtColor(frames[0], cv2.COLOR_RGB2GRAY)
        shrink = min(1, (_MOST_TWIN_PIXELS / grey.size) ** 0.5)
        twins = find_twins(cv2.resize(grey, None, None, shrink, shrink, cv2.INTER_AREA).astype(np.float32))
        if (size := in_whole_blocks(*grey.shape[::-1])) != grey.shape[::-1]:
            method = cv2.INTER_AREA if size[0] * size[1] < 0.8 * grey.size else cv2.INTER_CUBIC
            frames = np.array([cv2.resize(frame, size, interpolation=method) for frame in frames])
        cells = torch.cat([torch.cat(self._quick_localiser(torch.tensor(frame[None])), 1) for frame in frames])
        return Look(frames, cells, twins)

    @torch.inference_mode()
    def judge_twins(self, look: Look) -> Floats:
        assert self.judge
        return np.asarray(self.judge(torch.from_numpy(look.measures)))

    def frame_inputs(self, look: Look) -> Tensor:
        """What the frame head takes."""
        copied = np.zeros(look.cells.shape[2:], np.float32)
        for twins, log_odds in zip(look.twins, self.judge_twins(look), strict=True):
            sureness = np.clip(log_odds + 4, 0, 8)
            copied = np.maximum(copied, sureness * _cover(twins.regions[0] | twins.regions[1], copied))
        return torch.cat([torch.from_numpy(block_features(look.frames, copied)), look.cells], 1)


def _cover(region: Floats, cells: Floats) -> Floats:
    """The share of each cell that a mask covers."""
    return np.asarray(cv2.resize(255 * region, cells.shape[::-1], interpolation=cv2.INTER_AREA) / np.float32(255))
