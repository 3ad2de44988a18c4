"""Splices as people make them: the subject of one picture, cut along its outline and set in another."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from fakesift.learning.forge_region import Mask, Pixels, log_uniform

_CUT_AT_PX = 80
_SHARES = (0.015, 0.2)  # Of the picture that it is set in


@dataclass(frozen=True)
class Subject:
    pixels: Pixels
    mask: Mask


def subject_of(pixels: Pixels) -> Subject | None:
    """By GrabCut, if anything stands out from the picture's border."""
    shrink = _CUT_AT_PX / max(pixels.shape)
    width, height = (round(side * shrink) for side in pixels.shape[1::-1])
    if min(width, height) < _CUT_AT_PX / 4:
        return None
    small = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    cv2.setRNGSeed(0)  # This thread's own, from which GrabCut starts its colour models
    rough, models = np.zeros((height, width), np.uint8), np.zeros((2, 1, 65))
    cv2.grabCut(small, rough, (4, 3, width - 8, height - 5), models[0], models[1], 2, cv2.GC_INIT_WITH_RECT)
    _, pieces = cv2.connectedComponents(cv2.morphologyEx(rough & 1, cv2.MORPH_OPEN, np.ones((2, 2))))
    largest = pieces == 1 + np.bincount(pieces.ravel(), minlength=2)[1:].argmax()
    if not 0.06 < largest.mean() < 0.55:
        return None
    enlarged = cv2.resize(largest.astype(np.float32), pixels.shape[1::-1])
    markers = np.select([enlarged > 0.95, enlarged < 0.05], [1, 2]).astype(np.int32)
    mask = (cv2.watershed(pixels, markers) == 1).astype(np.uint8)
    left, top, width, height = cv2.boundingRect(mask)
    window = np.s_[max(0, top - 4) : top + height + 4, max(0, left - 4) : left + width + 4]
    return Subject(pixels[window], mask[window]) if mask.any() else None


def montage(pixels: Pixels, subject: Subject, chance: Generator) -> tuple[Pixels, NDArray[np.bool_]]:
    """The picture with the subject in it, and the subject's mask."""
    whole, own = np.array(pixels.shape[:2]), np.array(subject.mask.shape)
    scale = min((log_uniform(*_SHARES, chance) * whole.prod() / subject.mask.sum()) ** 0.5, *(0.85 * whole / own))
    height, width = np.maximum(8, own * scale).astype(int).tolist()
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    patch = cv2.resize(subject.pixels, (width, height), interpolation=method)
    patch = cv2.add(patch, np.subtract(cv2.mean(pixels), cv2.mean(patch)) * chance.uniform(0, 0.5))
    soft = cv2.GaussianBlur(subject.mask.astype(np.float32), (0, 0), chance.uniform(0.5, 2.5))
    outline = cv2.resize(soft, (width, height)) > chance.uniform(0.5, 0.9)
    alpha = cv2.GaussianBlur(
        outline.astype(np.float32), (0, 0), log_uniform(0.3, 1.5, chance), None, 0, cv2.BORDER_CONSTANT
    )
    top, left = (chance.beta(2, 2, 2) * (whole - [height, width])).astype(int)
    window = np.s_[top : top + height, left : left + width]
    forged, mask = pixels.copy(), np.zeros(pixels.shape[:2], bool)
    forged[window], mask[window] = cv2.blendLinear(patch, pixels[window], alpha, 1 - alpha), outline
    return forged, mask
