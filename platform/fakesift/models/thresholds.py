"""From a score to a decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fakesift.domain.classes import Decision
from fakesift.domain.errors import FakesiftError

# Of real files: the budgets for which a bundle knows its thresholds
SHARES = (0.0001, 0.0003, 0.001, 0.002, 0.003, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5)


@dataclass(frozen=True)
class Budget:
    """The share of real files that may be flagged, and that may reach review or flag."""

    flag: float = 0.01
    review: float = 0.05

    def __post_init__(self) -> None:
        if not SHARES[0] <= self.flag <= self.review <= SHARES[-1]:
            raise FakesiftError(
                f"The budgets are shares of the real files: {SHARES[0]} <= flag <= review <= {SHARES[-1]}."
            )


@dataclass(frozen=True)
class Thresholds:
    flag: float
    review: float

    @classmethod
    def at(cls, tail: Sequence[float], budget: Budget) -> Self:
        """`tail` has the score that each of SHARES of the real files exceed."""
        return cls(*np.interp(np.log([budget.flag, budget.review]), np.log(SHARES), tail).tolist())

    def decide(self, score: float) -> Decision:
        if score <= self.review:
            return Decision.CLEAR
        return Decision.REVIEW if score <= self.flag else Decision.FLAG
