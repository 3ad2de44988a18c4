"""Teaching the LSTM head on runs of frames, real and forged, that were encoded alike."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from fakesift.domain.classes import Edit
from fakesift.features.frame_head import FrameHead
from fakesift.features.region_networks import RegionNetworks
from fakesift.learning.encode import decoded, encoded
from fakesift.learning.forge_region import forge
from fakesift.learning.stock import Shot
from fakesift.media.detail import BLOCK_PX, FRAMES_A_RUN, in_whole_blocks

SHOT_FRAMES = FRAMES_A_RUN + 2  # The first are dropped, since a scan seldom starts on a keyframe.
_EDITS_OF_A_SHOT = (None, None, *Edit)
_PARTLY_FORGED_SHARE = 0.25
_EPOCHS, _RUNS_A_STEP = 10, 8


@dataclass(frozen=True)
class Run:
    """`inputs` is what the head takes. `covered` is (frames, rows, columns): the forged share of each block."""

    inputs: Tensor
    covered: Tensor
    edit: Edit | None

    @property
    def forged(self) -> Tensor:
        return self.covered.amax((1, 2)) > 0


def run_makers(networks: RegionNetworks, shots: Sequence[Shot]) -> list[Callable[[], Run]]:
    """Each shot must have SHOT_FRAMES frames."""
    lessons = ((shot, edit) for shot in shots for edit in _EDITS_OF_A_SHOT)
    return [partial(_run, networks, shot, shots, edit, seed) for seed, (shot, edit) in enumerate(lessons)]


def fit_frame_head(runs: Sequence[Run], reading: slice = slice(None)) -> FrameHead:
    """It ignores the inputs outside `reading`."""
    by_shape = defaultdict(list)
    for run in runs:
        by_shape[run.inputs.shape].append(run)
    chance = np.random.default_rng(0)
    batches = [
        [alike[number] for number in some]
        for alike in list(by_shape.values()) * _EPOCHS
        for some in np.array_split(chance.permutation(len(alike)), -(-len(alike) // _RUNS_A_STEP))
    ]
    with torch.random.fork_rng():
        torch.manual_seed(0)
        head = FrameHead()
        sample = torch.cat([run.inputs[0].flatten(1)[:, ::7] for run in runs], 1).float()
        head.mean[:, 0, 0], head.scale[reading, 0, 0] = sample.mean(1), 1 / (sample.std(1)[reading] + 0.05)
        optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, len(batches), cycle_momentum=False)
        for number in chance.permutation(len(batches)):
            batch, flips = batches[number], [axis for axis in (-1, -2) if chance.random() < 0.5]
            frames, blocks = head(torch.stack([run.inputs for run in batch]).flip(flips).float())
            covered = torch.stack([run.covered for run in batch]).flip(flips)
            loss = binary_cross_entropy_with_logits(frames, torch.stack([run.forged for run in batch]).float())
            # Where the forgery is teaches far more than that there is one.
            loss += 10 * binary_cross_entropy_with_logits(blocks, (2 * covered).clamp(max=1))
            optimiser.zero_grad()
            (loss * len(batch) / _RUNS_A_STEP).backward()
            optimiser.step()
            schedule.step()
    return head.eval()


def _run(networks: RegionNetworks, shot: Shot, donors: Sequence[Shot], edit: Edit | None, seed: int) -> Run:
    chance = np.random.default_rng(seed)
    mirror, order = chance.choice([-1, 1], 2)
    frames = [np.ascontiguousarray(frame[:, ::mirror]) for frame in shot.frames[::order]]
    masks = np.zeros((SHOT_FRAMES, *frames[0].shape[:2]), np.float32)
    if edit:
        forged, mask = forge(frames, donors[int(chance.integers(len(donors)))].frames, edit, chance)
        turn = int(chance.integers(SHOT_FRAMES - FRAMES_A_RUN + 1, SHOT_FRAMES))
        span = (np.s_[:turn], np.s_[turn:])[chance.integers(2)] if chance.random() < _PARTLY_FORGED_SHARE else np.s_[:]
        frames[span], masks[span] = forged[span], mask
    width, height = in_whole_blocks(*masks.shape[:0:-1])
    seen = decoded(encoded(frames, int(chance.integers(18, 29))), (width, height))[-FRAMES_A_RUN:]
    blocks = (width // BLOCK_PX, height // BLOCK_PX)
    covered = np.array([cv2.resize(mask, blocks, interpolation=cv2.INTER_AREA) for mask in masks[-FRAMES_A_RUN:]])
    return Run(networks.frame_inputs(networks.look(np.array(seen))).half(), torch.from_numpy(covered), edit)
