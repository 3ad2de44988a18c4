"""Figures with 95% intervals, from resampling whole groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import beta

from fakesift.domain.classes import Decision, Label

RESAMPLES = 1000
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f}-{self.high:.3f})"


@dataclass(frozen=True)
class Figures:
    """A figure is None where the files cannot give it, as with an AUC of one class. docs/training.md defines them."""

    reals: int
    fakes: int
    auc: Estimate | None
    recall_at_budget: Estimate | None
    recall: Estimate | None
    reals_flagged: Estimate | None
    reals_in_queue: Estimate | None
    accuracy: Estimate | None
    precision: Estimate | None
    f1: Estimate | None

    def by_title(self) -> dict[str, Estimate | None]:
        return {
            "AUC": self.auc,
            "Recall at budget": self.recall_at_budget,
            "Recall": self.recall,
            "Reals flagged": self.reals_flagged,
            "Reals in queue": self.reals_in_queue,
            "Accuracy": self.accuracy,
            "Precision": self.precision,
            "F1": self.f1,
        }


@dataclass(frozen=True)
class Outcomes:
    """What a model said of labelled files: one entry a file."""

    labels: NDArray[np.str_]
    scores: Floats
    decisions: NDArray[np.str_]
    groups: NDArray[np.intp]
    collections: NDArray[np.str_]
    modalities: NDArray[np.str_]

    @property
    def fake(self) -> NDArray[np.bool_]:
        return np.asarray(self.labels != Label.REAL)

    def where(self, chosen: NDArray[np.bool_]) -> "Outcomes":
        return Outcomes(**{name: column[chosen] for name, column in vars(self).items()})


@dataclass(frozen=True)
class Breakdown:
    overall: Figures
    by_modality: dict[str, Figures]
    by_class: dict[str, Figures]
    by_collection: dict[str, Figures]


def break_down(outcomes: Outcomes, flag_budget: float) -> Breakdown:
    """Each class of fake is measured against all real files, and each collection on its own files."""
    return Breakdown(
        measure(outcomes, flag_budget),
        {
            modality: measure(outcomes.where(outcomes.modalities == modality), flag_budget)
            for modality in np.unique(outcomes.modalities).tolist()
        },
        {
            label: measure(outcomes.where(~outcomes.fake | (outcomes.labels == label)), flag_budget)
            for label in np.unique(outcomes.labels[outcomes.fake]).tolist()
        },
        {
            name: measure(outcomes.where(outcomes.collections == name), flag_budget)
            for name in np.unique(outcomes.collections).tolist()
            if name
        },
    )


def measure(outcomes: Outcomes, flag_budget: float) -> Figures:
    fake, flagged = outcomes.fake, outcomes.decisions == Decision.FLAG
    both = fake.any() and not fake.all()
    # Each share as (hits, out of).
    shares = {
        "recall": (flagged & fake, fake),
        "reals_flagged": (flagged & ~fake, ~fake),
        "reals_in_queue": ((outcomes.decisions != Decision.CLEAR) & ~fake, ~fake),
        "accuracy": (flagged == fake, np.ones_like(fake)),
        "precision": (flagged & fake & both, flagged & both),
        "f1": (2 * (flagged & fake & both), (flagged.astype(int) + fake) * both),
    }
    hits, out_of = (np.array(side, float) for side in zip(*shares.values(), strict=True))
    ranks = np.unique(-outcomes.scores, return_inverse=True)[1]
    groups = np.unique(outcomes.groups, return_inverse=True)[1]
    count = groups.max() + 1

    def figures(weights: NDArray[Any]) -> list[float]:
        with np.errstate(divide="ignore", invalid="ignore"):
            return [
                *_roc_figures(ranks, fake, weights, flag_budget),
                *(hits * weights).sum(1) / (out_of * weights).sum(1),
            ]

    draw = np.random.default_rng(0)
    resampled = [
        figures(np.bincount(draw.integers(count, size=count), minlength=count)[groups]) for _ in range(RESAMPLES)
    ]
    fake_groups, real_groups = len(set(groups[fake])), len(set(groups[~fake]))
    evidence = [min(fake_groups, real_groups), fake_groups, *(len(set(groups[row > 0])) for row in out_of)]
    estimates = map(_estimate, figures(np.ones(len(fake))), np.transpose(resampled), evidence)
    return Figures(
        int((~fake).sum()), int(fake.sum()), **dict(zip(("auc", "recall_at_budget", *shares), estimates, strict=True))
    )


def _roc_figures(ranks: NDArray[np.intp], fake: NDArray[np.bool_], weights: Floats, budget: float) -> list[float]:
    """The AUC, and the best recall within the budget. scikit-learn would sort again for every resample."""
    caught, accused = (np.cumsum(np.r_[0, np.bincount(ranks, weights * side)]) for side in (fake, ~fake))
    if not caught[-1] or not accused[-1]:
        return [np.nan, np.nan]
    caught, accused = caught / caught[-1], accused / accused[-1]
    return [np.trapezoid(caught, accused), caught[accused <= budget].max()]


def _estimate(value: float, resampled: Floats, groups: int) -> Estimate | None:
    if np.isnan(value):
        return None
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    if np.isclose(low, high):
        # Resampling finds no doubt in "0 of 20", so use the exact binomial interval there.
        hits = value * groups
        low = beta.ppf(0.025, hits, groups - hits + 1) if value > 0 else 0
        high = beta.ppf(0.975, hits + 1, groups - hits) if value < 1 else 1
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))
