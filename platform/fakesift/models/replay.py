"""Some of the training files' features, from which a model can be refitted without the files."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fakesift.domain.classes import Label
from fakesift.models.quantised import Quantised


@dataclass(frozen=True)
class ReplaySet:
    """One row a file, drawn evenly from the classes and collections. Vectors are standardised by their head."""

    labels: tuple[Label, ...]
    collections: tuple[str, ...]
    vectors: dict[str, Quantised]
    numbers: dict[str, NDArray[np.float64]]
