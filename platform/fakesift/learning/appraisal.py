"""A model's ROC curve and confusion on labelled sketches, small enough to keep and to plot."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.metrics import auc, roc_curve

from fakesift.domain.classes import Decision, Label, Modality
from fakesift.models.memory import Memory
from fakesift.models.sketch import Case
from fakesift.models.thresholds import Budget

_RATES = np.linspace(0, 1, 41) ** 2  # Closer together where budgets lie


@dataclass(frozen=True)
class Appraisal:
    """`roc` is (reals accused, fakes caught). `confusion` counts by label, then by decision."""

    auc: float
    roc: list[tuple[float, float]]
    confusion: Mapping[Label, Mapping[Decision, int]]


def appraise(memory: Memory, budget: Budget, cases: Sequence[Case]) -> dict[Modality, Appraisal]:
    """For each modality that has both real files and fakes."""
    found = {}
    for modality, thresholds in memory.thresholds(budget).items():
        own = [case for case in cases if case.sketch.modality is modality]
        if len(set(fake := [case.label is not Label.REAL for case in own])) < 2:
            continue
        scores = expit(memory.log_odds([case.sketch for case in own]))
        accused, caught, _ = roc_curve(fake, scores)
        counts = Counter(zip((case.label for case in own), map(thresholds.decide, scores), strict=True))
        decisions = Decision.CLEAR, Decision.REVIEW, Decision.FLAG
        found[modality] = Appraisal(
            float(auc(accused, caught)),
            [(round(rate, 4), round(float(caught[accused <= rate].max()), 4)) for rate in _RATES.tolist()],
            {
                label: {one: counts[label, one] for one in decisions}
                for label in dict.fromkeys(key[0] for key in counts)
            },
        )
    return found
