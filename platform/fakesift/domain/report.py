"""What a scan says about one file. docs/scanning.md describes each field."""

from dataclasses import asdict, dataclass
from typing import Any

from fakesift.domain.classes import Decision, Label, Modality


@dataclass(frozen=True, kw_only=True)
class Finding:
    technique: str
    score: float
    box: tuple[int, int, int, int] | None = None
    counterpart: tuple[int, int, int, int] | None = None
    frame: int | None = None
    frames: tuple[int, int] | None = None
    start_s: float | None = None
    end_s: float | None = None
    summary: str


@dataclass(frozen=True)
class Skip:
    """An analysis that did not run. `failed` means that it applies, so the file cannot be cleared."""

    analysis: str
    reason: str
    failed: bool = False


@dataclass(frozen=True)
class Contribution:
    """How far one of the ensemble's inputs moved the log-odds; positive is towards fake."""

    feature: str
    log_odds: float


@dataclass(frozen=True, kw_only=True)
class Report:
    path: str | None
    modality: Modality | None = None
    width: int | None = None
    height: int | None = None
    duration_s: float | None = None
    decision: Decision
    label: Label | None = None
    score: float | None = None
    probabilities: dict[Label, float] | None = None
    findings: tuple[Finding, ...] = ()
    skipped: tuple[Skip, ...] = ()
    contributions: tuple[Contribution, ...] = ()
    evidence: tuple[str, ...] = ()
    model: str
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The object that `fakesift scan --json` prints."""
        return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}
