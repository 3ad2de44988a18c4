"""Checking proposals pixel by pixel, and outlining the regions that pass."""

from dataclasses import dataclass
from itertools import chain

import cv2
import numpy as np

from fakesift.features.copy_move.keypoints import LEAST_DISTANCE_PX, Floats
from fakesift.features.copy_move.likeness import Comparison, grain
from fakesift.features.copy_move.measures import likeness_measures, transform_measures
from fakesift.features.copy_move.proposals import Proposal, from_blocks, from_keypoints, moved

Window = tuple[slice, slice]
_LEAST_LIKENESS = 0.55
_LEAST_AREA_PX = 200
_MOST_SCALE, _MOST_STRETCH = 3, 1.7
_ALIGNED_WITHIN_PX = 40
_MARGINS_PX = (32, 120, 400)  # Round the matched points: the search widens while the region reaches its edge.


@dataclass(frozen=True)
class Twins:
    """Two masks of the picture. `transform` lays the first on the second, as it does the matched `points`."""

    regions: tuple[Floats, Floats]
    transform: Floats
    points: Floats
    measures: dict[str, float]

    def explains(self, proposal: Proposal) -> bool:
        ends = proposal.points, moved(proposal.points, proposal.transform)
        return any(
            _at(self.regions[0], start).mean() > 0.5 and np.median(abs(moved(start, self.transform) - end)) < 4
            for start, end in (ends, ends[::-1])
        )


def find_twins(grey: Floats) -> list[Twins]:
    """Pairs of regions that match, whether by copying or by nature. `grey` is float32."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.7)
    found: list[Twins] = []
    for proposal in chain(from_keypoints(grey), from_blocks(grey)):
        if not any(one.explains(proposal) for one in found) and (twins := _verified(smooth, proposal)):
            found.append(twins)
    # Drawn pages are flat, and repeat themselves everywhere.
    whole = {"picture_flat": float((grey[::2, 3:] == grey[::2, :-3]).mean()), "pairs": float(np.log1p(len(found)))}
    for twins in found:
        twins.measures.update(whole)
    return found


def _verified(grey: Floats, proposal: Proposal) -> Twins | None:
    transform, points = proposal.transform, proposal.points
    if not _plausible(transform):
        return None
    if abs(np.linalg.det(transform[:, :2])) < 0.95:  # Compare at the smaller one's size: enlarging adds no grain.
        transform, points = cv2.invertAffineTransform(transform), moved(points, transform)
    centre = points[np.hypot(*(points - np.median(points, axis=0)).T).argmin()]
    near = abs(points - centre).max(axis=1) <= _ALIGNED_WITHIN_PX
    aligned = _aligned(grey, transform, points[near]) if near.mean() > 0.5 or len(points) < 12 else transform
    if aligned is None or not _plausible(transform := aligned):
        return None
    if abs(step := moved(centre[None], transform)[0] - centre).max() < LEAST_DISTANCE_PX:
        return None

    for margin_px in _MARGINS_PX:
        window = _window(grey, points, margin_px)
        compared = Comparison(grey[window], _seen_from(grey, window, transform))
        region = _matching_region(compared.likeness, points - _corner(window))
        if region.sum() < _LEAST_AREA_PX:
            return None
        own = np.zeros(grey.shape, np.uint8)
        own[window] = region
        other = cv2.warpAffine(own, transform, own.shape[::-1], flags=cv2.INTER_NEAREST)
        if not other.any() or (overlap := float(other[own > 0].mean())) > 0.5:
            return None  # A line, or a thing that is symmetrical
        left, top, width, height = cv2.boundingRect(own)
        reached = _window(grey, np.array([[left, top], [left + width, top + height]]), 4)
        if all(one.start <= new.start and new.stop <= one.stop for one, new in zip(window, reached, strict=True)):
            break

    square = np.vstack([transform, [0, 0, 1]])
    onwards = (np.linalg.inv(square), square @ square) if np.linalg.det(square) > 0 else ()
    measures = likeness_measures(compared, region, [_seen_from(grey, window, one[:2]) for one in onwards])
    measures |= transform_measures(transform, step)
    points = points[_at(own, points) > 0]
    measures |= {"matches": np.log1p(len(points)), "share": region.sum() / grey.size, "overlap": overlap}
    # Padding and panels run up to the picture's edge.
    measures["at_edge"] = sum(one.sum() > one[6:-6, 6:-6].sum() for one in (own, other))
    return Twins((own, other), transform, points, {name: float(value) for name, value in measures.items()})


def _plausible(transform: Floats) -> bool:
    larger, smaller = np.linalg.svd(transform[:, :2], compute_uv=False)
    return bool(smaller > 1 / _MOST_SCALE and larger < min(_MOST_SCALE, _MOST_STRETCH * smaller))


def _aligned(grey: Floats, transform: Floats, points: Floats) -> Floats | None:
    """Grain shows only when the two lie within a fraction of a pixel. None if they are nothing alike."""
    window, wider = _window(grey, points, 8), _window(grey, points, 16)
    start = np.column_stack([np.eye(2), _corner(window) - _corner(wider)]).astype(np.float32)
    motion = cv2.MOTION_TRANSLATION if np.array_equal(transform[:, :2], np.eye(2)) else cv2.MOTION_AFFINE
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-3)
    here, there = grain(grey[window], 3), grain(_seen_from(grey, wider, transform), 3)
    try:
        likeness, step = cv2.findTransformECC(here, there, start, motion, stop, np.ones(there.shape, np.uint8), 1)
    except cv2.error:  # Its way of saying that it did not converge
        return None
    linear = transform[:, :2] @ step[:, :2]
    shift = moved((step[:, 2] + _corner(wider))[None], transform)[0] - linear @ _corner(window)
    return np.column_stack([linear, shift]) if likeness > 0.5 else None


def _matching_region(likeness: Floats, points: Floats) -> Floats:
    """The patches of high likeness that hold the matched points."""
    alike = cv2.morphologyEx((likeness > _LEAST_LIKENESS).astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5)))
    count, patches = cv2.connectedComponents(cv2.morphologyEx(alike, cv2.MORPH_CLOSE, np.ones((9, 9))))
    votes = np.bincount(_at(patches, points), minlength=count) * (np.arange(count) > 0)
    return np.asarray((votes > votes.max() / 4)[patches], np.uint8)


def _window(grey: Floats, points: Floats, margin_px: int) -> Window:
    edges = np.array([points.min(axis=0) - margin_px, points.max(axis=0) + margin_px])
    (left, top), (right, bottom) = edges.clip(0, grey.shape[::-1]).astype(int).tolist()
    return np.s_[top:bottom, left:right]


def _corner(window: Window) -> Floats:
    return np.array([window[1].start, window[0].start])


def _seen_from(grey: Floats, window: Window, transform: Floats) -> Floats:
    """What the transform lays each pixel of the window on; black where that is outside the picture."""
    local = np.column_stack([transform[:, :2], moved(_corner(window)[None], transform)[0]])
    return cv2.warpAffine(grey, local, grey[window].shape[::-1], flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)


def _at(picture: Floats, points: Floats) -> Floats:
    x, y = np.rint(points).astype(int).clip(0, np.subtract(picture.shape[::-1], 1)).T
    return np.asarray(picture[y, x])
