"""A random forest and boosted trees, which weigh the heads' outputs together with the small features."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from lightgbm import Booster
from numpy.typing import NDArray

Columns = Mapping[str, NDArray[np.float64]]


@dataclass(frozen=True)
class Line:
    """Maps a raw output to log-odds."""

    slope: float
    intercept: float

    def __call__(self, raw: NDArray[np.float64]) -> NDArray[np.float64]:
        return self.slope * raw + self.intercept


@dataclass(frozen=True)
class Ensemble:
    """The log-odds of one class against real, when the two are equally common.

    Both sets of trees correct the `lead` head instead of starting from nothing, which keeps the score smooth,
    and close to that head's where the other inputs have nothing to add. `trust` scales their correction.
    """

    inputs: tuple[str, ...]
    lead: str
    lead_line: Line
    forest: Booster
    boosted: Booster
    trust: float
    calibration: Line

    def log_odds(self, columns: Columns) -> NDArray[np.float64]:
        return self.calibration(self.lead_line(columns[self.lead]) + self._correction(columns, by_input=False))

    def contributions(self, columns: Columns) -> dict[str, NDArray[np.float64]]:
        """Each input's share of the log-odds, by TreeSHAP. The rest is a constant."""
        shares = dict(zip(self.inputs, self._correction(columns, by_input=True).T[:-1], strict=True))
        shares[self.lead] = shares[self.lead] + self.lead_line(columns[self.lead])
        return {name: self.calibration.slope * share for name, share in shares.items()}

    def _correction(self, columns: Columns, *, by_input: bool) -> NDArray[np.float64]:
        matrix = np.column_stack([columns[name] for name in self.inputs])
        forest, boosted = (
            np.asarray(trees.predict(matrix, raw_score=True, pred_contrib=by_input, num_threads=1))
            for trees in (self.forest, self.boosted)
        )
        # LightGBM averages a forest's trees only when it converts the output, which raw scores and shares skip.
        correction: NDArray[np.float64] = self.trust * (forest / self.forest.num_trees() + boosted)
        return correction
