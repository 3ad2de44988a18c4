"""A matrix in one byte a number."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Quantised:
    """`levels` is (rows, columns), and `steps` is what one level is worth in each column."""

    levels: NDArray[np.int8]
    steps: NDArray[np.float32]

    @classmethod
    def of(cls, matrix: NDArray[np.floating[Any]], most: int) -> Self:
        """Levels run from -`most` to `most`. The fewer they are, the smaller they compress."""
        steps = np.maximum(np.abs(matrix).max(axis=0).astype(np.float32) / most, np.float32(1e-12))
        return cls(np.rint(matrix / steps).astype(np.int8, order="C"), steps)

    @cached_property
    def values(self) -> NDArray[np.float32]:
        return self.levels * self.steps
