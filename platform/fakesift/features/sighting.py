"""Where within a part an extractor saw something."""

from dataclasses import dataclass, field
from typing import Any, Self

from fakesift.domain.classes import Edit
from fakesift.media.parts import Box

COPY_MATCH, LOCALISER, LSTM = "copy_match", "localiser", "lstm"  # The measures that come with a sighting


@dataclass(frozen=True)
class Mark:
    """In displayed pixels. A copy has a `source`, and `matches` from it: x and y there, then x and y in `box`."""

    edit: Edit
    log_odds: float
    box: Box
    source: Box | None = None
    matches: list[list[int]] = field(default_factory=list)


@dataclass(frozen=True)
class Sighting:
    """`heat` has log-odds for each row and column of blocks, and `by_frame` for each frame of a run."""

    marks: tuple[Mark, ...]
    heat: list[list[float]]
    by_frame: list[float]

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """The reverse of `asdict`, after a trip through JSON."""
        marks = (
            Mark(
                Edit(one["edit"]),
                one["log_odds"],
                tuple(one["box"]),
                one["source"] and tuple(one["source"]),
                one["matches"],
            )
            for one in stored["marks"]
        )
        return cls(tuple(marks), stored["heat"], stored["by_frame"])
