"""Block analysis: each 16 x 16 block against its neighbours, and against the frame before."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fakesift.features.localiser import CELL_PX

Floats = NDArray[Any]
MEASURES = ("sad", "mad", "mse", "motion", "grain", "corners", "grid", "unlike_neighbours")
BLOCK_FEATURES = 2 * len(MEASURES) + 1
_REACH = 2  # At half size
_SHIFTS = np.array(
    sorted(np.ndindex(2 * _REACH + 1, 2 * _REACH + 1), key=lambda one: abs(np.subtract(one, _REACH)).sum())
)
_GRID_PX = 8


def block_features(frames: NDArray[np.uint8], copied: Floats) -> NDArray[np.float32]:
    """(frames, BLOCK_FEATURES, rows, columns): each measure, its excess over the blocks round it, and `copied`.

    `copied` is (rows, columns), and says how surely keypoints or blocks there match a copy elsewhere.
    """
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    earlier = [greys[min(1, len(greys) - 1)], *greys[:-1]]  # The first has only the next to go by.
    found = []
    for grey, before in zip(greys, earlier, strict=True):
        measures = _against_frame(grey, before) | _within_frame(grey.astype(np.float32))
        own = [np.log1p(measures[name]).astype(np.float32) for name in MEASURES]
        found.append([*own, *(one - cv2.blur(one, (9, 9)) for one in own), copied])
    return np.array(found, np.float32)


def _against_frame(grey: Floats, before: Floats) -> dict[str, Floats]:
    difference = cv2.absdiff(grey, before).astype(np.float32)
    half = cv2.pyrDown(grey).astype(np.float32)
    padded = np.pad(cv2.pyrDown(before).astype(np.float32), _REACH, "edge")
    moved = (padded[y : y + len(half), x : x + half.shape[1]] for y, x in _SHIFTS)
    errors = np.array([_means(cv2.absdiff(half, one), CELL_PX // 2) for one in moved])
    motion = (_SHIFTS[errors.argmin(axis=0)] - _REACH).astype(np.float32)
    return {
        "sad": 4 * errors.min(axis=0),
        "mad": 4 * _means(difference),
        "mse": _means(difference**2),
        "motion": abs(motion - np.median(motion, axis=(0, 1))).sum(axis=2),
    }


def _within_frame(grey: Floats) -> dict[str, Floats]:
    rows, columns = np.floor_divide(grey.shape, CELL_PX)
    steps = np.minimum(abs(grey - np.roll(grey, 1, axis=1)), 8)
    # Blocky compression puts its steps at one place in every eight, and a pasted region at another, or at none.
    by_phase = steps.reshape(rows, CELL_PX, -1).sum(axis=1).reshape(rows, columns, -1, _GRID_PX).sum(axis=2)
    means = _means(grey)
    return {
        "grain": 4 * _means(abs(grey - cv2.blur(grey, (3, 3)))),
        "corners": _means(abs(cv2.cornerHarris(cv2.pyrDown(grey), 3, 3, 0.04)) ** 0.25, CELL_PX // 2),
        "grid": by_phase.max(axis=2) / (by_phase.mean(axis=2) + 1),
        "unlike_neighbours": abs(means - cv2.blur(means, (3, 3))),
    }


def _means(plane: Floats, side_px: int = CELL_PX) -> Floats:
    return cv2.resize(plane, None, None, 1 / side_px, 1 / side_px, cv2.INTER_AREA)
