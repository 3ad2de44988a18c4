"""What the fitting needs to know of each row besides its features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fakesift.domain.classes import FAKE_LABELS, Label

NO_FOLD = -1  # Always trained on, never predicted.
_FULL_WEIGHT_FROM_FILES = 150


@dataclass(frozen=True)
class Examples:
    """Rows of one source file share a number in `files`. Rows of weight 0 are predicted, and teach nothing."""

    labels: NDArray[np.str_]
    collections: NDArray[np.str_]
    files: NDArray[np.intp]
    folds: NDArray[np.intp]
    weights: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: NDArray[Any]) -> "Examples":
        return Examples(**{name: column[rows] for name, column in vars(self).items()})

    @property
    def fake_labels(self) -> tuple[Label, ...]:
        return tuple(label for label in FAKE_LABELS if label in self.labels[self.weights > 0])


def balanced_weights(
    labels: NDArray[np.str_], collections: NDArray[np.str_], files: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Weights that average 1. Real rows weigh as much as fakes, and within a class no collection wins by size."""
    weights = np.zeros(len(labels))
    classes = set(labels)
    for label in classes:
        for collection in set(collections[labels == label]):
            rows = (labels == label) & (collections == collection)
            weights[rows] = min(len(set(files[rows])), _FULL_WEIGHT_FROM_FILES) / rows.sum()
        weights[labels == label] /= weights[labels == label].sum() * (
            1 if label == Label.REAL else len(classes - {Label.REAL})
        )
    weights /= weights.mean()
    return weights
