"""Telling which faces, in frames some seconds apart, are the same one."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.optimize import linear_sum_assignment

from fakesift.media.parts import Box

_MOST_COST = 3.0
_COLOUR_WEIGHT = 12
_FORGOTTEN_AFTER_SAMPLES = 2


class FaceTracker:
    """By position, size and colour. A cut from one person to another in the same spot can deceive it."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        self._sample = 0
        self._last: dict[int, tuple[int, Box, NDArray[np.float64]]] = {}

    def follow(self, boxes: Sequence[Box], crops: Sequence[Image.Image]) -> list[int]:
        """The track of each face in the next sampled frame."""
        self._sample += 1
        self._last = {
            track: last for track, last in self._last.items() if self._sample - last[0] <= _FORGOTTEN_AFTER_SAMPLES
        }
        faces = [
            (box, np.asarray(crop.resize((4, 4), Image.Resampling.BOX)) / 255)
            for box, crop in zip(boxes, crops, strict=True)
        ]
        known = list(self._last)
        costs = np.array([[_cost(*face, *self._last[track][1:]) for track in known] for face in faces])
        costs = costs.reshape(len(faces), len(known)).clip(max=_MOST_COST)
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        matched = {row: known[column] for row, column in pairs if costs[row, column] < _MOST_COST}
        tracks = [matched[row] if row in matched else next(self._numbers) for row in range(len(faces))]
        self._last |= {track: (self._sample, *face) for track, face in zip(tracks, faces, strict=True)}
        return tracks


def _cost(box: Box, colours: NDArray[np.float64], last_box: Box, last_colours: NDArray[np.float64]) -> float:
    height, last_height = max(1, box[3] - box[1]), max(1, last_box[3] - last_box[1])
    moved = np.hypot(*np.subtract(box, last_box).reshape(2, 2).mean(axis=0)) / max(height, last_height)
    return float(moved + abs(np.log2(height / last_height)) + _COLOUR_WEIGHT * np.abs(colours - last_colours).mean())
