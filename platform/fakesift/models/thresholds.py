"""From a score to a decision."""

from dataclasses import dataclass

from fakesift.domain.classes import Decision


@dataclass(frozen=True)
class Budget:
    """The share of real files that may be flagged, and that may reach review or flag."""

    flag: float = 0.01
    review: float = 0.05


@dataclass(frozen=True)
class Thresholds:
    flag: float
    review: float

    def decide(self, score: float) -> Decision:
        if score <= self.review:
            return Decision.CLEAR
        return Decision.REVIEW if score <= self.flag else Decision.FLAG
