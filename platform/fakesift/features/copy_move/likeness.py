"""Telling a copy from a likeness. Two windows share their outline; only a copy shares its grain too."""

import cv2
import numpy as np

from fakesift.features.copy_move.keypoints import Floats

_WINDOW_PX = 13


class Comparison:
    """Two grey pictures of one size, laid on each other. `likeness` and `along_likeness` are local correlations."""

    def __init__(self, here: Floats, there: Floats) -> None:
        self.here, self.there = here, there
        self.grains, self.along = [grain(here), grain(there)], along_edges(here, there)
        self.along_likeness = _local_correlation(*self.along)
        self.likeness = (_local_correlation(*self.grains) + self.along_likeness) / 2


def grain(grey: Floats, coarseness: float = 1.8) -> Floats:
    """Fine detail, with bold edges turned down to count no more than faint texture."""
    return _evened(grey - cv2.GaussianBlur(grey, (0, 0), coarseness))


def along_edges(one: Floats, other: Floats) -> list[Floats]:
    """How each changes in the direction in which they change least. Any two straight edges agree across it."""
    slopes = [(cv2.Sobel(grey, -1, 1, 0, ksize=1), cv2.Sobel(grey, -1, 0, 1, ksize=1)) for grey in (one, other)]
    x, y = slopes[0][0] + slopes[1][0], slopes[0][1] + slopes[1][1]
    across = cv2.phase(cv2.blur(x * x - y * y, (5, 5)), cv2.blur(2 * x * y, (5, 5))) / 2
    sine, cosine = np.sin(across), np.cos(across)
    return [_evened(cosine * dy - sine * dx) for dx, dy in slopes]


def correlation(one: Floats, other: Floats, where: Floats) -> float:
    one, other = one[where], other[where]
    return float((one * other).sum() / np.sqrt((one**2).sum() * (other**2).sum() + 1))


def _evened(detail: Floats) -> Floats:
    return np.asarray(detail / (cv2.blur(abs(detail), (5, 5)) + 0.3))


def _local_correlation(one: Floats, other: Floats) -> Floats:
    shared, own, others = (cv2.blur(product, (_WINDOW_PX,) * 2) for product in (one * other, one**2, other**2))
    return np.asarray(shared / np.sqrt(abs(own * others) + 1e-3))
