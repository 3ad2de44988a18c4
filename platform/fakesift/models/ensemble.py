"""A weighted sum of the heads' outputs, which a random forest and boosted trees correct from all the inputs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from lightgbm import Booster
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Columns = Mapping[str, Floats]


@dataclass(frozen=True)
class Calibration:
    """A line that grows steeper at `knot`: real files bunch together, so a score far past them says a great deal."""

    slope: float = 1.0
    intercept: float = 0.0
    knot: float = 0.0
    extra_slope: float = 0.0

    def __call__(self, raw: Floats) -> Floats:
        return np.asarray(self.slope * raw + self.extra_slope * (raw - self.knot).clip(min=0) + self.intercept)


@dataclass(frozen=True)
class WeightedSum:
    """In log-odds. An input that is missing counts as its centre, and so says nothing."""

    slopes: dict[str, float]
    centres: dict[str, float]
    intercept: float

    def __call__(self, columns: Columns) -> Floats:
        return np.asarray(sum(self.terms(columns).values()) + self.intercept)

    def terms(self, columns: Columns) -> dict[str, Floats]:
        return {
            name: slope * np.nan_to_num(_column(columns, name) - self.centres[name])
            for name, slope in self.slopes.items()
        }


@dataclass(frozen=True)
class Ensemble:
    """The log-odds of fake against real, when the two are equally common.

    Both sets of trees correct `start` instead of starting from nothing, which keeps the score smooth, and close to
    the heads' where the other inputs have nothing to add. `trust` scales their correction.
    """

    inputs: tuple[str, ...]
    start: WeightedSum
    forest: Booster
    boosted: Booster
    trust: float
    calibration: Calibration

    def log_odds(self, columns: Columns) -> Floats:
        return self.calibration(self.start(columns) + self._correction(columns, by_input=False))

    def contributions(self, columns: Columns) -> dict[str, Floats]:
        """Each input's share of the log-odds before calibration, by TreeSHAP for the trees, up to a constant."""
        shares = zip(self.inputs, self._correction(columns, by_input=True).T[:-1], strict=True)
        terms = self.start.terms(columns)
        return {name: share + terms.get(name, 0) for name, share in shares}

    def _correction(self, columns: Columns, *, by_input: bool) -> Floats:
        matrix = np.column_stack([_column(columns, name) for name in self.inputs])
        forest, boosted = (
            np.asarray(trees.predict(matrix, raw_score=True, pred_contrib=by_input, num_threads=1))
            for trees in (self.forest, self.boosted)
        )
        # LightGBM averages a forest's trees only when it converts the output, which raw scores and shares skip.
        correction: Floats = self.trust * (forest / max(1, self.forest.num_trees()) + boosted)
        return correction


def _column(columns: Columns, name: str) -> Floats:
    return columns[name] if name in columns else np.full(len(next(iter(columns.values()))), np.nan)
