"""Forgeries with known masks: a region is copied, spliced in or filled in, with blended edges and matched colour."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from fakesift.domain.classes import Edit

Pixels = NDArray[Any]  # (height, width, 3) of uint8
Window = tuple[slice, slice]
Mask = NDArray[Any]
Shares = tuple[float, float]  # The least and the most of the frame that a region covers
SHARES = (0.01, 0.10)
_MARGIN = 1.35  # A window's side over its region's
_CANDIDATES = 6
_INPAINTED_AT_PX = 56


def forge(
    frames: Sequence[Pixels], donors: Sequence[Pixels], edit: Edit, chance: Generator, shares: Shares = SHARES
) -> tuple[list[Pixels], NDArray[np.bool_]]:
    """The same edit in every frame, and its mask. A splice comes from `donors`, which play alongside."""
    height, width = frames[0].shape[:2]
    shape = _outline(width, height, shares, chance)
    window = _window(frames[0], shape, chance)
    if edit is Edit.INPAINTING:
        patches = _filled(frames, window, shape, chance)
    else:
        sources = frames if edit is Edit.COPY_MOVE else [donors[n % len(donors)] for n in range(len(frames))]
        is_object = chance.random() < 0.55
        warp = _choose_source(frames[0][window], sources[0], shape, window, edit, is_object, chance)
        patches = [warp(source) for source in sources]
        if is_object:
            snapped = _snapped(patches[0], shape)
            shape = snapped if shares[0] <= snapped.sum() / (width * height) <= shares[1] else shape
        patches = _colour_matched(patches, [frame[window] for frame in frames], shape, is_object, chance)
    alpha = cv2.GaussianBlur(shape.astype(np.float32), (0, 0), log_uniform(0.5, 3.5, chance))
    forged = [frame.copy() for frame in frames]
    for frame, patch in zip(forged, patches, strict=True):
        frame[window] = cv2.blendLinear(patch, frame[window], alpha, 1 - alpha)
    mask = np.zeros((height, width), bool)
    mask[window] = shape
    return forged, mask


def log_uniform(least: float, most: float, chance: Generator) -> float:
    return float(np.exp(chance.uniform(np.log(least), np.log(most))))


def _outline(width: int, height: int, shares: Shares, chance: Generator) -> Mask:
    """A blob or a rectangle, in the middle of a window that fits the frame."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    if chance.random() < 0.12:
        radii = 1 / np.maximum(abs(np.cos(angles)), abs(np.sin(angles)))
    else:
        radii = 1 + sum(chance.uniform(0, 0.45 / n) * np.cos(n * angles + chance.uniform(0, 7)) for n in range(2, 8))
    stretch = log_uniform(0.7, 1.4, chance)
    points = np.column_stack([np.cos(angles) * stretch, np.sin(angles) / stretch]) * radii[:, None]
    area = log_uniform(1.1 * shares[0], 0.9 * shares[1], chance) * width * height
    points *= (area / cv2.contourArea(points.astype(np.float32))) ** 0.5
    points -= (points.max(axis=0) + points.min(axis=0)) / 2
    size = np.minimum(np.ptp(points, axis=0) * _MARGIN + 8, [width, height]).astype(int)
    points *= np.minimum(1, (size - 8) / np.ptp(points, axis=0))
    return cv2.fillPoly(np.zeros(size[::-1], np.uint8), [np.rint(points + size / 2).astype(np.int32)], 1)


def _window(frame: Pixels, shape: Mask, chance: Generator) -> Window:
    """Anywhere but on a flat colour, where an edit would change nothing."""
    for _ in range(_CANDIDATES):
        top, left = chance.integers(0, np.subtract(frame.shape[:2], shape.shape) + 1)
        window = np.s_[top : top + len(shape), left : left + shape.shape[1]]
        if cv2.meanStdDev(frame[window], mask=shape)[1].max() > 4:
            break
    return window


def _choose_source(
    covered: Pixels, source: Pixels, shape: Mask, window: Window, edit: Edit, is_object: bool, chance: Generator
) -> Callable[[Pixels], Pixels]:
    """A function from a source frame to the patch: a thing that stands out, or a texture that fits in."""
    size, whole = np.array(shape.shape[::-1]), np.array(source.shape[1::-1])
    linear = np.eye(2)
    if edit is Edit.SPLICE or chance.random() < 0.55:
        angle = chance.choice([0, chance.uniform(-0.5, 0.5), chance.uniform(-np.pi, np.pi)], p=[0.4, 0.45, 0.15])
        scale = log_uniform(0.55, 2, chance) if edit is Edit.SPLICE else log_uniform(0.75, 1.33, chance)
        linear = scale * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear[:, 0] *= chance.choice([-1, 1, chance.uniform(0.8, 1.25)], p=[0.2, 0.55, 0.25])
    reach = np.minimum(abs(linear) @ size / (2 * _MARGIN), whole / 2)
    centres = chance.uniform(reach, whole - reach, (8 * _CANDIDATES, 2))
    if edit is Edit.COPY_MOVE and is_object:  # People copy things, and things have corners.
        corners = cv2.goodFeaturesToTrack(cv2.pyrDown(cv2.cvtColor(source, cv2.COLOR_RGB2GRAY)), 32, 0.02, 8)
        centres = centres if corners is None else chance.permutation(2 * corners[:, 0]).clip(reach, whole - reach)
    if edit is Edit.COPY_MOVE:
        apart = (abs(centres - [window[1].start, window[0].start] - size / 2) / (reach + size / 2 / _MARGIN)).max(
            axis=1
        )
        centres = centres[np.argsort(-apart.clip(max=1), kind="stable")][: max(1, (apart >= 1).sum())]

    def warp_from(centre: NDArray[Any]) -> Callable[[Pixels], Pixels]:
        matrix = np.column_stack([linear, np.rint(centre - linear @ size / 2)])
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        return lambda frame: cv2.warpAffine(frame, matrix, size.tolist(), flags=flags, borderMode=cv2.BORDER_REFLECT)

    def merit(warp: Callable[[Pixels], Pixels]) -> float:
        patch = warp(source)
        inside, spread = cv2.meanStdDev(patch, mask=shape)
        if is_object:
            return float(abs(inside.ravel() - cv2.mean(patch, 1 - shape)[:3]).sum() + 2 * spread.sum())
        return float(-abs(inside.ravel() - cv2.mean(covered)[:3]).sum() - 1000 * (spread.max() < 4))

    return max(map(warp_from, centres[:_CANDIDATES]), key=merit)


def _snapped(patch: Pixels, shape: Mask) -> Mask:
    """The outline moved to the patch's own edges, as someone cutting out a thing would draw it."""
    depth = cv2.distanceTransform(shape, cv2.DIST_L2, 3)
    distance = cv2.distanceTransform(1 - shape, cv2.DIST_L2, 3)
    markers = np.select([depth > 0.55 * depth.max(), distance > 0.25 * depth.max()], [1, 2]).astype(np.int32)
    inside = cv2.watershed(cv2.GaussianBlur(patch, (0, 0), 1), markers) == 1
    return cv2.morphologyEx(inside.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))


def _colour_matched(
    patches: Sequence[Pixels], covered: Sequence[Pixels], shape: Mask, is_object: bool, chance: Generator
) -> list[Pixels]:
    if not is_object and chance.random() < 0.4:
        return [_healed(patch, under, shape) for patch, under in zip(patches, covered, strict=True)]
    difference = np.subtract(cv2.mean(covered[0], shape), cv2.mean(patches[0], shape))
    shift = difference * (max(0, chance.uniform(-0.3, 0.7)) if is_object else chance.uniform(0.8, 1))
    return [cv2.add(patch, shift) for patch in patches]


def _healed(patch: Pixels, under: Pixels, shape: Mask) -> Pixels:
    """As a healing brush does: the patch's texture, on colours that flow in from round it."""
    difference = cv2.addWeighted(under, 0.5, patch, -0.5, 128)
    return cv2.addWeighted(patch, 1, _inpainted(difference, shape, 24, cv2.INPAINT_NS), 2, -256)


def _inpainted(image: Pixels, shape: Mask, side_px: int, method: int) -> Pixels:
    shrink = min(1, side_px / max(shape.shape))
    small = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    hole = cv2.resize(255 * shape, small.shape[1::-1], interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.inpaint(small, hole, 3, method), shape.shape[::-1], interpolation=cv2.INTER_CUBIC)


def _filled(frames: Sequence[Pixels], window: Window, shape: Mask, chance: Generator) -> list[Pixels]:
    """Colour is diffused inwards. Most then get the grain or texture of a place nearby, or they would be mere blurs."""
    method = int(chance.choice([cv2.INPAINT_TELEA, cv2.INPAINT_NS]))
    strength, coarseness = chance.choice([0, 0.6, 1], p=[0.25, 0.25, 0.5]), log_uniform(0.7, 4, chance)
    corner, room = np.array([window[0].start, window[1].start]), np.subtract(frames[0].shape[:2], shape.shape)
    top, left = (
        (corner + chance.choice([-1, 1], 2) * chance.uniform(0.3, 0.9, 2) * shape.shape).clip(0, room).astype(int)
    )
    patches = []
    for frame in frames:
        nearby = frame[top : top + len(shape), left : left + shape.shape[1]].astype(np.float32)
        grain = strength * (nearby - cv2.GaussianBlur(nearby, (0, 0), coarseness))
        patches.append(cv2.add(_inpainted(frame[window], shape, _INPAINTED_AT_PX, method), grain, dtype=cv2.CV_8U))
    return patches
