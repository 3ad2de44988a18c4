"""How well each analysis, and each head within it, does alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fakesift.domain.classes import Edit, Label
from fakesift.learning.metrics import Estimate, Outcomes, measure
from fakesift.models.analyses import ANALYSES, Analysis
from fakesift.models.classifier import Verdict

TOGETHER = "all together"


@dataclass(frozen=True)
class HeadFigure:
    """On the files that the head could look at: the analysis's own classes against real."""

    analysis: str
    head: str
    reals: int
    fakes: int
    auc: Estimate


def head_figures(
    outcomes: Outcomes, verdicts: Sequence[Sequence[Verdict]], edits: Sequence[Edit | None]
) -> list[HeadFigure]:
    """`verdicts` and `edits` have an entry for each file of `outcomes`."""
    scores: dict[tuple[Analysis, str], np.ndarray] = defaultdict(lambda: np.full(len(verdicts), np.nan))
    for file, own in enumerate(verdicts):
        for verdict in own:
            analysis = verdict.detector.analysis
            is_its_own = outcomes.labels[file] in (Label.REAL, *analysis.labels) and edits[file] in (
                None,
                *analysis.edits,
            )
            if outcomes.modalities[file] == analysis.modalities[0] and is_its_own:
                scores[analysis, TOGETHER][file] = verdict.highest
                for head, column in verdict.evidence.signs.items():
                    if not np.isnan(column).all():
                        scores[analysis, head][file] = np.nanmean(column)
    found = []
    for (analysis, head), column in sorted(scores.items(), key=lambda entry: ANALYSES.index(entry[0][0])):
        figures = measure(replace(outcomes, scores=column).where(~np.isnan(column)), flag_budget=0)
        if figures.auc:
            found.append(HeadFigure(analysis.name, head, figures.reals, figures.fakes, figures.auc))
    return found
