"""What is known of two matching regions, from which training learns whether one is a copy."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from fakesift.features.copy_move.keypoints import Floats
from fakesift.features.copy_move.likeness import Comparison, along_edges, correlation, grain

_BOLD_LEVELS = 40
_FLAT_LEVELS = 3
_MOST_FITTED_PIXELS = 1500


def likeness_measures(compared: Comparison, region: Floats, repeats: Sequence[Floats]) -> dict[str, float]:
    """`repeats` are where the same step leads when taken backwards, or twice: a row of windows matches there too."""
    here, there, own = compared.here, compared.there, compared.grains[0]
    inside, core = region > 0, cv2.erode(region, np.ones((5, 5))) > 0
    core = core if core.sum() > 50 else inside
    contrast = cv2.morphologyEx(here, cv2.MORPH_GRADIENT, np.ones((5, 5)))
    quiet, around = core & (contrast < _BOLD_LEVELS), (cv2.dilate(region, np.ones((21, 21))) > 0) & ~inside
    fine = [one - cv2.GaussianBlur(one, (0, 0), 1) for one in (here, there)]
    difference, along = here[core] - there[core], compared.along_likeness[inside]
    slid = [np.roll(own, step, (0, 1)) for step in ((0, 4), (4, 0), (3, 3), (3, -3))]
    residual = min(_residual(here, there, core), _residual(there, here, core))
    correlations = {
        "grain": correlation(own, compared.grains[1], core),
        "quiet_grain": correlation(own, compared.grains[1], quiet),
        "fine_grain": correlation(fine[0], fine[1], core),
        "along": correlation(compared.along[0], compared.along[1], core),
        "quiet_along": correlation(compared.along[0], compared.along[1], quiet),
        "fine_along": correlation(*along_edges(*fine), where=core),  # type: ignore[misc]
        "best_likeness": np.quantile(compared.likeness[inside], 0.8),
        "best_along": np.quantile(along, 0.8),
    }
    areas = {
        "area": inside,
        "sure_area": along > 0.75,
        "very_sure_area": along > 0.88,
        "quiet_area": quiet & (contrast > _FLAT_LEVELS),
    }
    return {
        # On Fisher's scale, 0.99 is about as far from 0.9 as that is from 0.3.
        **{name: np.arctanh(np.clip(value, 0, 0.995)) for name, value in correlations.items()},
        **{name: np.log1p(pixels.sum()) for name, pixels in areas.items()},
        "thickness": np.log(cv2.distanceTransform(np.pad(region, 1), cv2.DIST_L2, 3).max()),
        "flat_share": (contrast[inside] < _FLAT_LEVELS).mean(),
        "bold_share": (contrast[inside] > 2.5 * _BOLD_LEVELS).mean(),
        "contrast": np.log1p(contrast[core].mean()),
        "difference": np.log(difference.std() + 0.3),
        "residual": np.log(residual + 0.2),
        "relative_residual": np.log((residual + 0.2) / (contrast[core].mean() + 1)),
        "offset": np.log1p(abs(difference.mean())),
        # A copy ends sharply, where a likeness fades.
        "around": compared.likeness[around].sum() / max(1, around.sum()),
        "around_flat": (contrast[around] < _FLAT_LEVELS).sum() / max(1, around.sum()),
        "repeats": max((correlation(own, grain(one), core) for one in repeats), default=0),
        "slides": max(correlation(own, one, core) for one in slid),
    }


def _residual(one: Floats, other: Floats, where: Floats) -> float:
    """What no small filter of `other` explains of `one`. Turning or scaling a copy blurs it, and no more."""
    y, x = (places[:: 1 + len(places) // _MOST_FITTED_PIXELS] + 1 for places in np.nonzero(where))
    padded = np.pad(other, 1, "edge")
    taps = np.array([np.ones(len(x)), *(padded[y + dy - 1, x + dx - 1] for dy, dx in np.ndindex(3, 3))]).T
    wanted = one[y - 1, x - 1].astype(float)
    weights = np.linalg.lstsq(taps, wanted)[0]
    return float(abs(wanted - (taps * weights).sum(axis=1)).mean())


def drawn_measures(pixels: Floats, regions: Sequence[Floats]) -> Iterator[list[float]]:
    """Text and emoji are exact copies too. They differ from things in their few, vivid colours and crisp edges."""
    whole = _look(pixels) if regions else []
    for region in regions:
        left, top, width, height = cv2.boundingRect(cv2.resize(region, pixels.shape[1::-1]))
        own = _look(pixels[top : top + max(height, 1), left : left + max(width, 1)])
        yield [*own, *np.subtract(own, whole)[-2:]]


def _look(pixels: Floats) -> list[float]:
    counts = np.sort(cv2.calcHist([pixels], [0, 1, 2], None, [16] * 3, [0, 256] * 3).ravel())[::-1]
    shares = counts[counts > 0] / counts.sum()
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    near, far = (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((side, side))) + np.float32(1) for side in (2, 5))
    hsv = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)[::2, ::2]
    vivid = hsv[..., 1] * (hsv[..., 2] / 255**2)
    crispness = np.log((near * near * near).mean() / (far * far * far).mean())
    return [shares[0], shares[:4].sum(), vivid.max(), -(shares * np.log(shares)).sum(), vivid.mean(), crispness]


def transform_measures(transform: Floats, step: Floats) -> dict[str, float]:
    """Letters, tiles and panels repeat upright, at one size, in rows and columns. `step` leads to the twin."""
    linear = transform[:, :2]
    return {
        "mirrored": np.linalg.det(linear) < 0,
        "turned": min(0.3, *(abs(linear[[0, 1], [1, 0]]) / np.hypot(*linear))),
        "scaled": min(0.3, abs(np.log(abs(np.linalg.det(linear)))) / 2),
        "stretched": min(0.15, np.log(np.linalg.cond(linear))),
        "in_line": abs(step).min() < 1.5,
        "distance": np.log1p(np.hypot(*step)),
    }
