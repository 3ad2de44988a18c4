"""Transforms under which a part of a picture may land on a copy of itself."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from fakesift.features.copy_move.keypoints import LEAST_DISTANCE_PX, Floats, match_keypoints

_LEAST_LIKENESS = 0.8
_MOST_MATCHES = 3000
_NEIGHBOURHOOD_PX = 60
_NEIGHBOURS = 12
_LEAST_MATCHES = 3
_MOST_FROM_KEYPOINTS = 8
_INLIER_PX = 2.5
_BLOCK_SAMPLES, _BLOCK_STEP_PX = 5, 3  # At half size, so a block is 26 pixels across
_LEAST_BLOCKS = 12
_MOST_FROM_BLOCKS = 3


@dataclass(frozen=True)
class Proposal:
    """`transform` is a 2 x 3 matrix, which takes each of `points`, (n, 2), to its match."""

    transform: Floats
    points: Floats


def moved(points: Floats, transform: Floats) -> Floats:
    return np.asarray(points @ transform[:, :2].T + transform[:, 2])


def from_keypoints(grey: Floats) -> Iterator[Proposal]:
    """From clusters of matches that agree with their neighbours, the best supported first."""
    matches = match_keypoints(grey)
    order = np.argsort(-matches.likeness, kind="stable")[:_MOST_MATCHES]
    matches = matches.take(order[matches.likeness[order] > _LEAST_LIKENESS])
    if len(matches.here) < _LEAST_MATCHES:
        return
    here, there = (np.column_stack([end.real, end.imag]) for end in (matches.here, matches.there))
    ends = np.hstack([here, there])
    tree = KDTree(ends, leafsize=32, balanced_tree=False)
    distances, others = tree.query(ends, _NEIGHBOURS, distance_upper_bound=_NEIGHBOURHOOD_PX * 2**0.5)
    others = others.clip(max=len(ends) - 1)
    step, turn, mirrored = (
        matches.here[others] - matches.here[:, None],
        matches.turn[:, None],
        matches.mirrored[:, None],
    )
    miss = matches.there[others] - matches.there[:, None] - turn * np.where(mirrored, step.conj(), step)
    agree = np.isfinite(distances) & (matches.mirrored[others] == mirrored) & (abs(miss) < 2 + 0.3 * abs(step))
    agree &= abs(matches.turn[others] / turn - 1) < 0.5
    # One blob is found at several scales, and is no witness for itself.
    support = (agree & (abs(step) > 4)).sum(axis=1) + matches.likeness

    for _ in range(_MOST_FROM_KEYPOINTS):
        if support[seed := support.argmax()] < _LEAST_MATCHES - 1:
            return
        members = others[seed, agree[seed]]
        members = np.unique(others[members][agree[members]])
        support[members] = 0
        if (transform := _fitted(here[members], there[members], bool(mirrored[seed, 0]))) is None:
            continue
        for _ in range(3):  # Each fit reaches a little further than the last.
            inliers = np.hypot(*(moved(here, transform) - there).T) < _INLIER_PX
            if inliers.sum() < 8:
                break
            transform = np.linalg.lstsq(np.column_stack([here[inliers], np.ones(inliers.sum())]), there[inliers])[0].T
        for start, end in ((here, there), (there, here)):
            support[np.hypot(*(moved(start, transform) - end).T) < 2 * _INLIER_PX] = 0
        if np.median(np.hypot(*(moved(there[members], transform) - here[members]).T)) < _NEIGHBOURHOOD_PX / 2:
            # A mirror or a half turn also takes the copy back to its source. Keep one direction.
            inliers &= ((there - here) * (there - here)[seed]).sum(axis=1) > 0
        if inliers.sum() >= _LEAST_MATCHES:
            yield Proposal(transform, here[inliers])


def _fitted(here: Floats, there: Floats, mirrored: bool) -> Floats | None:
    """By RANSAC. A few matches fix only a rotation and one scale."""
    if len(here) < _LEAST_MATCHES:
        return None
    flip = np.array([-1.0 if mirrored else 1.0, 1.0, 1.0])
    estimate = cv2.estimateAffine2D if len(here) >= 6 else cv2.estimateAffinePartial2D
    transform, _ = estimate(here * flip[:2], there, method=cv2.RANSAC, ransacReprojThreshold=_INLIER_PX, maxIters=200)
    return None if transform is None or not np.isfinite(transform).all() else transform * flip


def from_blocks(grey: Floats) -> Iterator[Proposal]:
    """Shifts between blocks whose faint shading is the same. These find smooth regions, which have no keypoints."""
    reach = _BLOCK_STEP_PX * (_BLOCK_SAMPLES - 1)
    if min(grey.shape) < 4 * reach:
        return
    smooth = cv2.GaussianBlur(cv2.pyrDown(grey), (0, 0), 0.9)
    shading: Floats = smooth - cv2.GaussianBlur(smooth, (0, 0), 2.2)
    signs = (shading > 0).astype(np.int64)
    height, width = np.subtract(signs.shape, reach)
    bits = range(_BLOCK_SAMPLES)
    rows: Floats = np.sum([signs[:, n * _BLOCK_STEP_PX :][:, :width] << n for n in bits], axis=0)
    codes: Floats = np.sum([rows[n * _BLOCK_STEP_PX :][:height] << (n * _BLOCK_SAMPLES) for n in bits], axis=0)
    lively = cv2.blur((abs(shading) > 0.02).astype(np.float32), (reach, reach))[reach // 2 :, reach // 2 :] > 0.7
    places = np.flatnonzero(lively[:height, :width])
    codes, places = np.divmod(np.sort(np.ravel(codes)[places] * signs.size + places), signs.size)
    _, sizes = np.unique(codes, return_counts=True)
    same = (codes[1:] == codes[:-1]) & np.repeat(sizes <= 6, sizes)[1:]  # Common codes are lines and gradients.
    first, second = (
        2 * np.column_stack(np.divmod(one[same], width)[::-1]) + reach for one in (places[:-1], places[1:])
    )
    far = abs(second - first).max(axis=1) >= 2 * LEAST_DISTANCE_PX
    first, shifts = first[far], (second - first)[far]
    keys, votes = np.unique(all_keys := shifts[:, 0] + 4 * width * shifts[:, 1], return_counts=True)
    taken: list[Floats] = []
    for number in np.argsort(-votes, kind="stable")[: 4 * _MOST_FROM_BLOCKS]:
        shift = shifts[voters := all_keys == keys[number]][0]
        if votes[number] < _LEAST_BLOCKS or len(taken) == _MOST_FROM_BLOCKS:
            return
        if all(abs(shift - earlier).max() > 4 for earlier in taken):
            taken.append(shift)
            yield Proposal(np.column_stack([np.eye(2), shift]), first[voters].astype(float))
