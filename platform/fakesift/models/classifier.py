"""From features to class probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from fakesift.domain.classes import Label
from fakesift.features.table import FeatureTable
from fakesift.models.ensemble import Columns, Ensemble
from fakesift.models.head import KernelHead


@dataclass(frozen=True)
class Classifier:
    """A head for each extractor that gives a vector, and an ensemble for each class of fake.

    Each head has one output for each ensemble, in their order. Probabilities assume that `prior_real` of all files
    are real, and that the rest are shared equally among the classes.
    """

    heads: dict[str, KernelHead]
    ensembles: dict[Label, Ensemble]
    prior_real: float = 0.5

    def columns(self, table: FeatureTable) -> Columns:
        """What the ensembles read."""
        outputs = {name: head(table.vectors[name]) for name, head in self.heads.items()}
        return head_columns(outputs, tuple(self.ensembles)) | table.numbers

    def probabilities(self, columns: Columns) -> dict[Label, NDArray[np.float64]]:
        return self.join({label: ensemble.log_odds(columns) for label, ensemble in self.ensembles.items()})

    def join(self, log_odds: Mapping[Label, NDArray[np.float64]]) -> dict[Label, NDArray[np.float64]]:
        """Probabilities from each class's log-odds against real. A class that was not trained gets zero."""
        fakes = np.array(list(log_odds.values())) + np.log((1 - self.prior_real) / self.prior_real / len(log_odds))
        zeros = np.zeros(fakes.shape[1])
        joined = dict(zip((Label.REAL, *log_odds), softmax(np.vstack([zeros, fakes]), axis=0), strict=True))
        return {label: joined.get(label, zeros) for label in Label}


def head_column(extractor: str, label: Label) -> str:
    return f"{extractor}_{label}"


def head_columns(
    outputs: Mapping[str, NDArray[np.float64]], labels: tuple[Label, ...]
) -> dict[str, NDArray[np.float64]]:
    return {
        head_column(name, label): column
        for name, matrix in outputs.items()
        for label, column in zip(labels, matrix.T, strict=True)
    }
