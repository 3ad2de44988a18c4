"""What the fitting needs to know of each file besides its features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fakesift.domain.classes import FAKE_LABELS, Label

NO_FOLD = -1  # Always trained on, never predicted.
_FULL_WEIGHT_FROM_FILES = 150


@dataclass(frozen=True)
class Examples:
    labels: NDArray[np.str_]
    collections: NDArray[np.str_]
    folds: NDArray[np.intp]
    weights: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: NDArray[Any]) -> "Examples":
        return Examples(self.labels[rows], self.collections[rows], self.folds[rows], self.weights[rows])

    @property
    def fake_labels(self) -> tuple[Label, ...]:
        return tuple(label for label in FAKE_LABELS if label in self.labels)

    @property
    def targets(self) -> NDArray[np.float32]:
        """(files, classes of fake): +1 for a file's own class, else -1."""
        return np.where(self.labels[:, None] == np.array(self.fake_labels), 1, -1).astype(np.float32)


def balanced_weights(labels: NDArray[np.str_], collections: NDArray[np.str_]) -> NDArray[np.float64]:
    """Weights that average 1. Real files weigh as much as fakes, and within a class no collection wins by size."""
    weights = np.zeros(len(labels))
    classes = set(labels)
    for label in classes:
        _, index, counts = np.unique(collections[labels == label], return_inverse=True, return_counts=True)
        within = 1 / np.maximum(counts, _FULL_WEIGHT_FROM_FILES)[index]
        weights[labels == label] = within / within.sum() / (1 if label == Label.REAL else len(classes) - 1)
    weights /= weights.mean()
    return weights
