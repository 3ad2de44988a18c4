"""What a team's labels add to one analysis of the base model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fakesift.models.sketch import Floats, Rows

_MOST_LOG_ODDS = 4
_LEAST_NEARNESS, _FULL_NEARNESS = 0.05, 0.3
_MOST_LIFT = 8


@dataclass(frozen=True)
class Correction:
    """Two linear models on a file's signature: how far its log-odds are off, and how near it is to the base's mistakes.

    The first counts only as far as the second says, so files unlike those that taught it keep their scores.
    `weights` is (2, numbers in a signature, 2). Its second slab is multiplied by the base's log-odds, by which a
    correction can trust the base less in one region.
    """

    weights: NDArray[np.float32]

    def __call__(self, rows: Rows, log_odds: Floats) -> Floats:
        # einsum gives a row the same sum in any batch.
        plain, scaled = np.einsum("nd,sdc->snc", rows, self.weights).astype(np.float64)
        error, nearness = (plain + bounded(log_odds)[:, None] * scaled).T
        reach = ((nearness - _LEAST_NEARNESS) / (_FULL_NEARNESS - _LEAST_NEARNESS)).clip(0, 1)
        return np.asarray((error * reach).clip(-_MOST_LIFT, _MOST_LIFT))

    def tempered(self, strength: float) -> "Correction":
        """Both smaller and more local."""
        return Correction(self.weights * np.float32(strength))


def bounded(log_odds: Floats) -> Floats:
    return log_odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)
