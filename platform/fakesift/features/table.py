"""Many files' features as arrays, one row each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fakesift.features.pipeline import Features


@dataclass(frozen=True)
class FeatureTable:
    """`vectors` are (rows, length), by extractor. `numbers` are (rows,), by the name of the measure."""

    vectors: dict[str, NDArray[np.float16]]
    numbers: dict[str, NDArray[np.float64]]

    @classmethod
    def of(cls, rows: Sequence[Features]) -> Self:
        """Every row must have the same extractions."""
        first = rows[0].extractions
        vectors = {
            name: np.array([row.extractions[name].vector for row in rows], np.float16)
            for name, extraction in first.items()
            if extraction.vector is not None
        }
        numbers = {
            measure: np.array([row.extractions[name].numbers[measure] for row in rows])
            for name, extraction in first.items()
            for measure in extraction.numbers
        }
        return cls(vectors, numbers)

    def take(self, rows: NDArray[Any]) -> "FeatureTable":
        return FeatureTable(
            {name: values[rows] for name, values in self.vectors.items()},
            {name: values[rows] for name, values in self.numbers.items()},
        )
