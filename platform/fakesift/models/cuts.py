"""Finding the steps between frames that stand out from those round them as only a cut does."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from lightgbm import Booster
from numpy.typing import NDArray

from fakesift.features.slices import OTHERS, SIGNALS, STEPS

Floats = NDArray[Any]
_REACH = 13  # Frames: two periods of a video converted from a sixth of its rate
_FLOOR = 0.1  # A step this small is compression noise.
_LEAST_RISE = 1.08
_LEADING = [STEPS.index(name) for name in ("change", "peak_change", "rest", "peak_rest", "unlikeness")]
_NEAREST_CUTS = 3  # Frames
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class CutHead:
    """`svm` has the paper's weights for its two peaks, then a bias. The trees take its margin among their inputs."""

    svm: tuple[float, float, float]
    trees: Booster
    bias: float = 0.0

    def __call__(self, signals: Floats) -> tuple[NDArray[np.intp], Floats]:
        """From the SIGNALS of a whole track: the frames that may follow a cut, and the log-odds that they do."""
        frames = candidates(signals)
        if not len(frames):
            return frames, np.zeros(0)
        blocks = np.array_split(frames, -(-len(frames) // _ROWS_AT_ONCE))
        inputs = (tree_inputs(signals, some, self.svm) for some in blocks)
        log_odds = (
            np.concatenate([self.trees.predict(one, raw_score=True, num_threads=1) for one in inputs]) + self.bias
        )
        everywhere = np.full(len(signals), -np.inf)
        everywhere[frames] = log_odds
        best = log_odds >= _around(everywhere, frames, _NEAREST_CUTS - 1).max(axis=1)
        return frames[best], log_odds[best]


def candidates(signals: Floats) -> NDArray[np.intp]:
    """Frames whose step is, by some measure, larger than the steps on either side. The first has no step."""
    steps = signals[:, _LEADING] + _FLOOR
    rising = steps[1:-1] > _LEAST_RISE * np.maximum(steps[:-2], steps[2:])
    return np.flatnonzero(rising.any(axis=1)) + 1


def slice_peaks(signals: Floats, frames: NDArray[np.intp]) -> Floats:
    """The paper's two features: how far the slices' shift and error rise above the higher of their neighbours."""
    near = _around(signals[:, [SIGNALS.index("slice_shift"), SIGNALS.index("slice_error")]], frames, 1)
    return np.asarray(near[:, 1] - np.maximum(near[:, 0], near[:, 2]))


def svm_margins(signals: Floats, frames: NDArray[np.intp], svm: tuple[float, float, float]) -> Floats:
    return np.asarray((slice_peaks(signals, frames) * svm[:2]).sum(axis=1) + svm[2])


def tree_inputs(signals: Floats, frames: NDArray[np.intp], svm: tuple[float, float, float]) -> Floats:
    """Each step, and its ratio to the usual and the largest steps nearby. Rate conversion repeats its peaks."""
    near = _around(signals, frames, _REACH)
    steps, others = np.log(near[..., : len(STEPS)] + _FLOOR), near[..., -len(OTHERS) :]
    own, before, after = steps[:, _REACH], steps[:, _REACH - 1 :: -1], steps[:, _REACH + 1 :]
    ordered = np.sort(np.hstack([before, after]), axis=1)
    highest = [np.array([side[:, :reach].max(axis=1) for side in (before, after)]) for reach in (1, 3, 6)]
    rivals = [*(one.max(axis=0) for one in highest), highest[0].min(axis=0), highest[2].min(axis=0)]
    rivals += [ordered[:, rank] for rank in (-1, -2, -4, _REACH, 3)]
    neighbours = others[:, [_REACH - 1, _REACH + 1]]
    strongest = np.delete(others, _REACH, axis=1).max(axis=1)
    columns = [own, *(own - one for one in rivals), others[:, _REACH], neighbours.mean(axis=1), strongest]
    return np.column_stack([*columns, others[:, _REACH] - strongest, svm_margins(signals, frames, svm)])


def _around(rows: Floats, frames: NDArray[np.intp], reach: int) -> Floats:
    """(frames, 2 * reach + 1, ...). Past an end of the track, the frames on the other side stand in."""
    offsets = np.arange(-reach, reach + 1)
    wanted = frames[:, None] + offsets
    inside = (wanted >= 1) & (wanted < len(rows))
    return np.asarray(rows[np.where(inside, wanted, frames[:, None] - offsets).clip(1, len(rows) - 1)])
