"""Matching blobs within one picture, whatever their rotation, scale or handedness."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

Floats = NDArray[Any]
LEAST_DISTANCE_PX = 16
_SCALES = 1.26 ** np.arange(5)
_PIXELS_A_KEYPOINT = 160
_LEAST_RESPONSE = 0.35  # Grey levels
_RADII = np.array([2.0, 4.0, 6.2, 8.6])
_RING = np.exp(2j * np.pi * np.arange(16) / 16)
_HARMONICS = np.arange(6)
# Slow changes round a ring hold most of the energy and say least, so they are turned down.
_WEIGHTS = np.array([0.6, 0.55, 1.0, 1.4, 1.7, 1.9], np.float32)
_ROWS_AT_ONCE = 96


@dataclass(frozen=True)
class Matches:
    """Points are x + iy. A step d from `here` matches `turn` * d from `there`, with d conjugated if `mirrored`."""

    here: Floats
    there: Floats
    turn: Floats
    mirrored: NDArray[np.bool_]
    likeness: Floats

    def take(self, rows: NDArray[Any]) -> "Matches":
        return Matches(**{name: column[rows] for name, column in vars(self).items()})


def match_keypoints(grey: Floats) -> Matches:
    """Each keypoint with the one elsewhere that is most like it, in both directions."""
    levels = [_keypoints(grey, scale) for scale in _SCALES if min(grey.shape) / scale > 3 * _RADII[-1]]
    if not levels:
        return Matches(*(np.zeros(0, kind) for kind in (complex, complex, complex, bool, float)))
    points, frames, bright, descriptors = (np.concatenate(column) for column in zip(*levels, strict=True))
    order = np.argsort(points.imag, kind="stable")
    found = [_nearest(rows, points, descriptors) for rows in (order[bright[order]], order[~bright[order]])]
    one, other, mirrored, likeness = (np.concatenate(column) for column in zip(*found, strict=True))
    once = np.unique(np.minimum(one, other) * len(points) + np.maximum(one, other), return_index=True)[1]
    one, other = np.append(one[once], other[once]), np.append(other[once], one[once])
    mirrored, likeness = np.tile(mirrored[once], 2), np.tile(likeness[once], 2)
    turn = frames[other] / np.where(mirrored, frames[one].conj(), frames[one])
    return Matches(points[one], points[other], turn, mirrored, likeness)


def _keypoints(grey: Floats, scale: float) -> tuple[Floats, Floats, NDArray[np.bool_], Floats]:
    """Their places, their scales and directions as complex numbers, their polarity, and their descriptors."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.9 * scale)
    smooth = cv2.resize(smooth, None, fx=1 / scale, fy=1 / scale) if scale > 1 else smooth
    inner = cv2.GaussianBlur(smooth, (7, 7), 1.2)
    blobs: Floats = inner - cv2.GaussianBlur(inner, (9, 9), 1.7)
    size = np.abs(blobs)
    edge = int(_RADII[-1]) - 2
    peaks = (size >= np.maximum(cv2.dilate(size, np.ones((3, 3))), _LEAST_RESPONSE))[edge:-edge, edge:-edge]
    y, x = np.add(np.divmod(np.flatnonzero(peaks), peaks.shape[1]), edge)

    at, left, right, above, below = (blobs[y + dy, x + dx] for dy, dx in ((0, 0), (0, -1), (0, 1), (-1, 0), (1, 0)))
    xx, yy = left + right - 2 * at, above + below - 2 * at
    xy = (blobs[y + 1, x + 1] + blobs[y - 1, x - 1] - blobs[y + 1, x - 1] - blobs[y - 1, x + 1]) / 4
    roundness = xx * yy - xy**2
    # Against its surroundings, so that faint texture gets as many keypoints as bold texture. Lines get none.
    merit = roundness / (cv2.blur(size, (31, 31))[y, x] + 0.5) ** 1.6 * (12 * roundness > (xx + yy) ** 2)
    kept = np.argsort(-merit, kind="stable")[: min(int((merit > 0).sum()), blobs.size // _PIXELS_A_KEYPOINT)]
    slope_x, slope_y = (right - left)[kept] / 2, (below - above)[kept] / 2
    steps = (xy[kept] * slope_y - yy[kept] * slope_x, xy[kept] * slope_x - xx[kept] * slope_y) / roundness[kept]
    points = x[kept] + steps[0].clip(-1, 1) + 1j * (y[kept] + steps[1].clip(-1, 1))

    directions, descriptors = _describe(smooth, points)
    return (points + (0.5 + 0.5j)) * scale - (0.5 + 0.5j), scale * directions, at[kept] > 0, descriptors


def _describe(smooth: Floats, points: Floats) -> tuple[Floats, Floats]:
    """Harmonics of rings round each point. Turning shifts their phases, and mirroring conjugates them."""
    if not len(points):
        return points, np.zeros((0, len(_RADII) * len(_HARMONICS)), np.complex64)
    places = (points[:, None] + np.outer(_RADII, _RING).ravel()).astype(np.complex64)
    rings = cv2.remap(smooth, places[..., None].view(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    rings = (rings - rings.mean(axis=1, keepdims=True)).reshape(len(points), len(_RADII), -1)
    harmonics = np.fft.rfft(rings)[..., : len(_HARMONICS)]
    direction = np.exp(-1j * np.angle(harmonics[:, 1:, 1].sum(axis=1)))
    upright = (harmonics * (direction[:, None] ** _HARMONICS * _WEIGHTS)[:, None]).reshape(len(points), -1)
    return direction, (upright / (np.linalg.norm(upright, axis=1, keepdims=True) + 1e-6)).astype(np.complex64)


def _nearest(rows: NDArray[np.intp], points: Floats, descriptors: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """`rows` are in order from top to bottom, so that a keypoint's neighbours are in one band of them."""
    x, y = points[rows].real.astype(np.float32), points[rows].imag.astype(np.float32)
    even, odd = (torch.from_numpy(part[rows]) for part in (descriptors.real, descriptors.imag))

    def compared(some: slice, others: slice | NDArray[np.intp]) -> Floats:
        alike = (odd[some] @ odd[others].T).abs_().addmm_(even[some], even[others].T).numpy()
        band = slice(np.searchsorted(y[others], y[some][-1] + LEAST_DISTANCE_PX))
        apart = np.maximum(abs(x[some, None] - x[others][band]), abs(y[some, None] - y[others][band]))
        np.putmask(alike[:, band], apart < LEAST_DISTANCE_PX, -1)
        return alike

    # Likeness is mutual, so each strip of rows is compared only with itself and those below it.
    strips = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(rows), _ROWS_AT_ONCE)]
    best, likeness = np.zeros(len(rows), np.intp), np.full(len(rows), -1, np.float32)
    from_above = np.full((len(strips), len(rows)), -1, np.float32)
    for strip, offers in zip(strips, from_above, strict=True):
        alike = compared(strip, slice(strip.start, None))
        best[strip] = strip.start + (found := alike.argmax(axis=1))
        likeness[strip], offers[strip.stop :] = alike[np.arange(len(alike)), found], alike.max(axis=0)[len(alike) :]
    offered = from_above.max(axis=0, initial=-1)
    for strip, offers in zip(strips, from_above, strict=True):
        if len(won := np.flatnonzero((offers == offered) & (offers > likeness))):
            best[won], likeness[won] = strip.start + compared(strip, won).argmax(axis=0), offers[won]
    mirrored = (odd * odd[best]).sum(1).numpy() < 0
    kept = likeness > 0
    return rows[kept], rows[best][kept], mirrored[kept], likeness[kept]
