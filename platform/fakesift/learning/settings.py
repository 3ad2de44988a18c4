"""What a user may choose about training."""

from dataclasses import dataclass, field

from fakesift.models.thresholds import Budget


@dataclass(frozen=True)
class TrainingSettings:
    views: int = 2
    budget: Budget = field(default_factory=Budget)
