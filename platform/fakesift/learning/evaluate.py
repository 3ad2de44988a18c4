"""Measuring a bundle on labelled files."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_curve

from fakesift.domain.classes import Decision, Label
from fakesift.domain.errors import LabelsError
from fakesift.features.jobs import Job, RunnerFactory
from fakesift.features.pipeline import Pipeline
from fakesift.learning.cross_validate import CrossValidation, cross_validate
from fakesift.learning.dataset import LeftOut, Progress, extract_in_order, group_numbers, no_progress
from fakesift.learning.head_figures import HeadFigure, head_figures
from fakesift.learning.labels import LabelledFile
from fakesift.learning.metrics import Breakdown, Outcomes, break_down
from fakesift.models.analyses import PRIOR_REAL
from fakesift.models.bundle import Bundle
from fakesift.models.reporting import report_with_verdicts
from fakesift.models.thresholds import Budget

_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class CalibrationBin:
    score: float
    share_fake: float
    files: int


@dataclass(frozen=True)
class Evaluation:
    """`confusion` counts files by their label, then by what was said. `roc` is (reals accused, fakes caught)."""

    model: str
    budget: Budget
    figures: Breakdown
    heads: list[HeadFigure]
    confusion: dict[str, dict[str, int]]
    roc: list[tuple[float, float]]
    calibration: list[CalibrationBin]
    cross_validation: CrossValidation | None
    left_out: list[LeftOut]


def evaluate_bundle(
    bundle: Bundle, files: Sequence[LabelledFile], runner: RunnerFactory = Pipeline, progress: Progress = no_progress
) -> Evaluation:
    """Score each file exactly as a scan would. Files that get no score are listed, and are in no figure."""
    results = extract_in_order(runner(bundle.extractors), [Job(file.path) for file in files], progress)
    judged, left_out = [], []
    for file, extracted in zip(files, results, strict=True):
        report, verdicts = report_with_verdicts(extracted, str(file.path), bundle)
        if report.score is None:
            left_out.append(LeftOut(str(file.path), report.error or report.skipped[0].reason))
        else:
            judged.append((file, extracted, report, verdicts))
    if not judged:
        raise LabelsError(f"No file could be judged. The first, {left_out[0].path}: {left_out[0].reason}.")

    kept, results_kept, reports, all_verdicts = zip(*judged, strict=True)
    outcomes = Outcomes(
        labels=np.array([str(file.label) for file in kept]),
        scores=np.array([report.score for report in reports]),
        decisions=np.array([str(report.decision) for report in reports]),
        groups=group_numbers(kept, results_kept),
        collections=np.array([file.collection for file in kept]),
        modalities=np.array([str(report.modality) for report in reports]),
    )
    both = outcomes.fake.any() and not outcomes.fake.all()
    accused, caught, _ = roc_curve(outcomes.fake, outcomes.scores) if both else ([], [], [])
    return Evaluation(
        model=bundle.version,
        budget=bundle.budget,
        figures=break_down(outcomes, bundle.budget.flag),
        heads=head_figures(outcomes, all_verdicts, [file.edit for file in kept]),
        confusion=_confusion(outcomes, np.array([str(report.label) for report in reports])),
        roc=[(float(x), float(y)) for x, y in zip(accused, caught, strict=True)],
        calibration=_calibration(outcomes) if both else [],
        cross_validation=cross_validate(kept, results_kept, outcomes) if both else None,
        left_out=left_out,
    )


def _confusion(outcomes: Outcomes, said: np.ndarray) -> dict[str, dict[str, int]]:
    answers = np.where(outcomes.decisions == Decision.FLAG, said, outcomes.decisions)
    columns = [Decision.CLEAR, Decision.REVIEW, *(label for label in Label if label in answers)]
    return {
        str(label): {str(answer): int(((outcomes.labels == label) & (answers == answer)).sum()) for answer in columns}
        for label in Label
        if label in outcomes.labels
    }


def _calibration(outcomes: Outcomes) -> list[CalibrationBin]:
    """Files are weighted to the prior that scores assume, whatever the mix of this set."""
    share_fake = outcomes.fake.mean()
    weights = np.where(outcomes.fake, (1 - PRIOR_REAL) / share_fake, PRIOR_REAL / (1 - share_fake))
    bins = np.minimum(outcomes.scores * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return [
        CalibrationBin(
            float(np.average(outcomes.scores[inside], weights=weights[inside])),
            float(np.average(outcomes.fake[inside], weights=weights[inside])),
            int(inside.sum()),
        )
        for inside in (bins == number for number in np.unique(bins))
    ]
