"""What a user may choose about training."""

from dataclasses import dataclass, field

from fakesift.models.thresholds import Budget


@dataclass(frozen=True)
class TrainingSettings:
    views: int = 2
    most_files: int | None = None  # Of each class in each collection
    generated_video_teaches: bool = True  # Or else it only calibrates what generated pictures have taught
    budget: Budget = field(default_factory=Budget)
    fusion: bool = False
    tuned_fusion: bool = False
    shearlets: bool = False
    style_transfer: bool = False
    large_faces: bool = False
    cache: bool = True  # Of the networks that are trained first. Features are the runner's to cache.
