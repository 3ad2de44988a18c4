"""A projection of signatures in which files of one class lie together, trained with triplet loss."""

import numpy as np
from numpy.typing import NDArray

from fakesift.learning.likeness import coordinates
from fakesift.models.sketch import Rows

DIMENSIONS = 8
_DIRECTIONS, _BATCH, _STEPS, _RATE, _MARGIN, _DECAY = 192, 96, 150, 0.5, 0.3, 0.02


def fit_triplet(rows: Rows, labels: NDArray[np.str_], weights: NDArray[np.float64]) -> Rows:
    """(numbers in a signature, DIMENSIONS). Not for novelty: it collapses what it has not seen."""
    points = coordinates(rows @ rows.T, _DIRECTIONS)
    chance = np.random.default_rng(0)
    projection = chance.normal(0, DIMENSIONS**-0.5, (points.shape[1], DIMENSIONS)).astype(np.float32)
    _, classes = np.unique(labels, return_inverse=True)
    chances = weights / np.bincount(classes, weights)[classes]
    for _ in range(_STEPS):
        batch = chance.choice(len(rows), _BATCH, p=chances / chances.sum())
        pulls = _pulls(embedded := points[batch] @ projection, classes[batch])
        gradient = points[batch].T @ (pulls.sum(axis=1)[:, None] * embedded - pulls @ embedded)
        projection -= _RATE * (2 * gradient + _DECAY * projection)
    directions = rows.T @ (points / np.square(points).sum(axis=0).clip(min=1e-6))
    return np.asarray(directions @ projection, np.float32)


def _pulls(embedded: Rows, classes: NDArray[np.intp]) -> Rows:
    """The loss's slope by each pair's squared distance. Mining is online: only triplets within the margin count."""
    distances = np.square(embedded[:, None] - embedded).sum(axis=2)
    same = classes[:, None] == classes
    active = same[:, :, None] & ~same[:, None, :] & (distances[:, :, None] + _MARGIN > distances[:, None, :])
    slopes = (active.sum(axis=2) - active.sum(axis=1)) / max(1, active.sum())
    return np.asarray(slopes + slopes.T, np.float32)
