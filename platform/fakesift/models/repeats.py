"""Finding frames that a video has shown before."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

Floats = NDArray[Any]
LEAST_REPEATED_FRAMES = 8
LEAST_FROZEN_FRAMES = 12  # Rate conversion holds a frame for fewer.
_NEIGHBOURS = 8
_SEARCHED_NUMBERS = 12
_LEAST_MOTION = 0.15  # In a fingerprint's units. Compression alone moves it less.
# A copy differs by its compression alone: this share of the motion within it. Real rhythms repeat less exactly.
_MOST_MISMATCH = 0.45
_STILL, _MOVING = 0.7, 4.0  # Grey levels, in the cells that change most
_SIDE_FRAMES = 5


@dataclass(frozen=True)
class Repeat:
    """`frames` show again what began at `source`; or, if `frozen`, that one frame."""

    frames: range
    source: int
    sureness: float
    frozen: bool = False


def find_repeats(fingerprints: Floats) -> Iterator[Repeat]:
    """Only where something moves: any two frames of a still scene are alike."""
    moving = np.flatnonzero(_distance(fingerprints[4:], fingerprints[:-4]) > _LEAST_MOTION) + 2
    if len(moving) <= _NEIGHBOURS:
        return
    points = fingerprints[moving][:, np.argsort(-fingerprints[moving].var(axis=0))[:_SEARCHED_NUMBERS]]
    lags = moving[:, None] - moving[KDTree(points).query(points, _NEIGHBOURS, eps=1)[1]]
    lags = lags[np.arange(len(lags)), (lags >= LEAST_REPEATED_FRAMES).argmax(axis=1)]
    agreed = (lags[2:] == lags[1:-1]) & (lags[1:-1] == lags[:-2]) & (lags[2:] >= LEAST_REPEATED_FRAMES)
    looked_until = named_until = 0
    for seed, lag in zip(moving[1:-1][agreed].tolist(), lags[1:-1][agreed].tolist(), strict=True):
        if seed < looked_until:
            continue
        frames = _extent(fingerprints, seed, lag, max(lag, named_until))
        looked_until = frames.stop
        own, earlier = fingerprints[frames.start : frames.stop], fingerprints[frames.start - lag : frames.stop - lag]
        if len(frames) >= LEAST_REPEATED_FRAMES and (motion := np.median(_distance(own[4:], own[:-4]))) > _LEAST_MOTION:
            mismatch = _distance(own, earlier).mean() / motion
            if mismatch < _MOST_MISMATCH:
                named_until = frames.stop
                yield Repeat(frames, frames.start - lag, float(1 - (mismatch / _MOST_MISMATCH) ** 2 / 2))


def find_freezes(changes: Floats) -> Iterator[Repeat]:
    """Motion that stops dead and starts again at full speed. `changes` has the step into each frame."""
    edges = np.flatnonzero(np.diff(changes < _STILL, prepend=False, append=False)).tolist()
    for start, stop in zip(edges[::2], edges[1::2], strict=True):
        if stop - start >= LEAST_FROZEN_FRAMES and start > _SIDE_FRAMES and stop + _SIDE_FRAMES <= len(changes):
            # An encoder goes on sharpening a frozen frame for a moment.
            start -= int(np.cumprod(changes[start - 1 : start - 4 : -1] < _MOVING / 2).sum())
            sides = changes[max(0, start - _SIDE_FRAMES) : start], changes[stop : stop + _SIDE_FRAMES]
            if (slower := min(np.quantile(side, 0.25) for side in sides)) > _MOVING:
                yield Repeat(range(start, stop), start - 1, float(1 - _MOVING / slower / 2), frozen=True)


def _extent(fingerprints: Floats, seed: int, lag: int, earliest: int) -> range:
    """The frames round `seed` that are about as near as it is to those `lag` before them."""

    def apart(frames: Floats) -> Floats:
        return _distance(fingerprints[frames], fingerprints[frames - lag])

    most = 3 * np.median(apart(np.arange(max(lag, seed - 1), seed + 2))) + _LEAST_MOTION

    def reach(step: int, limit: int) -> int:
        for start in range(seed, limit, 64 * step):
            frames = np.array(range(start, limit, step)[:64])
            if (unlike := apart(frames) > most).any():
                return int(frames[unlike.argmax()])
        return limit

    return range(reach(-1, earliest - 1) + 1, reach(1, len(fingerprints)))


def _distance(one: Floats, other: Floats) -> Floats:
    return np.asarray(np.linalg.norm(one - other, axis=1))
