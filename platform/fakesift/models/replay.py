"""Some of the training files' features, from which the kernel heads can be refitted without the files."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fakesift.domain.classes import Label, Modality
from fakesift.models.quantised import Quantised


@dataclass(frozen=True)
class ReplaySet:
    """Parts of one kind, drawn evenly from the classes and collections. Vectors are standardised as for a head."""

    labels: tuple[Label, ...]
    modalities: tuple[Modality, ...]
    collections: tuple[str, ...]
    vectors: dict[str, Quantised]
    numbers: dict[str, NDArray[np.float64]]
