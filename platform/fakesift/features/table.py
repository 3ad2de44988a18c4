"""The features of many parts of one kind, as arrays with one row each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fakesift.features.extractor import Extraction
from fakesift.features.sighting import Sighting
from fakesift.media.parts import Place


@dataclass(frozen=True)
class FeatureTable:
    """`vectors` are (rows, length) and `sequences` one (steps, n) a row, by extractor. `numbers` are by measure."""

    places: list[Place] = field(default_factory=list)
    vectors: dict[str, NDArray[np.float16]] = field(default_factory=dict)
    numbers: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    sequences: dict[str, list[NDArray[Any]]] = field(default_factory=dict)
    sightings: list[Sighting] = field(default_factory=list)  # One a row, or none

    def __len__(self) -> int:
        return len(self.places)

    @classmethod
    def of_part(cls, place: Place, extractions: Mapping[str, Extraction]) -> Self:
        return cls(
            [place],
            {name: one.vector[None] for name, one in extractions.items() if one.vector is not None},
            {measure: np.array([value]) for one in extractions.values() for measure, value in one.numbers.items()},
            {name: [one.sequence] for name, one in extractions.items() if one.sequence is not None},
            [one.sighting for one in extractions.values() if one.sighting],
        )

    @classmethod
    def joined(cls, tables: Sequence["FeatureTable"]) -> Self:
        """Tables that have rows must have the same columns."""
        if not (filled := [table for table in tables if len(table)]):
            return cls()
        return cls(
            [place for table in filled for place in table.places],
            {name: np.concatenate([table.vectors[name] for table in filled]) for name in filled[0].vectors},
            {name: np.concatenate([table.numbers[name] for table in filled]) for name in filled[0].numbers},
            {name: [one for table in filled for one in table.sequences[name]] for name in filled[0].sequences},
            [one for table in filled for one in table.sightings],
        )

    def take(self, rows: NDArray[Any]) -> "FeatureTable":
        """`rows` are numbers, not a mask."""
        return FeatureTable(
            [self.places[row] for row in rows],
            {name: values[rows] for name, values in self.vectors.items()},
            {name: values[rows] for name, values in self.numbers.items()},
            {name: [values[row] for row in rows] for name, values in self.sequences.items()},
            [self.sightings[row] for row in rows if self.sightings],
        )
