"""What a set of labelled files could teach by itself. The heads that are fitted here are thrown away."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from fakesift.features.table import FeatureTable
from fakesift.learning.examples import Examples, balanced_weights
from fakesift.learning.fit_head import fit_head
from fakesift.learning.folds import group_folds
from fakesift.learning.metrics import Estimate, Outcomes, measure

_SHARES_OF_GROUPS = (1 / 8, 1 / 4, 1 / 2, 1)


@dataclass(frozen=True)
class LearningPoint:
    files: int
    auc: float


@dataclass(frozen=True)
class CrossValidation:
    """A fold that holds only one side has no AUC."""

    auc: Estimate | None
    fold_aucs: list[float | None]
    learning_curve: list[LearningPoint]


def cross_validate(table: FeatureTable, outcomes: Outcomes) -> CrossValidation | None:
    folds = group_folds(outcomes.labels, outcomes.groups)
    if folds is None:
        return None
    order = np.random.default_rng(0)
    shuffled = [
        order.permutation(np.unique(outcomes.groups[outcomes.labels == label])) for label in np.unique(outcomes.labels)
    ]
    curve = []
    for share in _SHARES_OF_GROUPS:
        taught = np.isin(
            outcomes.groups, np.concatenate([groups[: max(2, round(share * len(groups)))] for groups in shuffled])
        )
        # The other files stay in, at no weight, so that every point of the curve is measured on the same files.
        weights = np.zeros(len(folds))
        weights[taught] = balanced_weights(outcomes.labels[taught], outcomes.collections[taught])
        examples = Examples(outcomes.labels, outcomes.collections, folds, weights)
        scores = np.mean([fit_head([vectors], examples)[1].max(axis=1) for vectors in table.vectors.values()], axis=0)
        files = round(float(np.mean([(taught & (folds != fold)).sum() for fold in set(folds)])))
        curve.append(LearningPoint(files, float(roc_auc_score(outcomes.fake, scores))))
    return CrossValidation(
        measure(replace(outcomes, scores=scores), flag_budget=0).auc,
        [_auc(outcomes.fake[folds == fold], scores[folds == fold]) for fold in np.unique(folds)],
        list({point.files: point for point in curve}.values()),
    )


def _auc(fake: NDArray[np.bool_], scores: NDArray[np.float64]) -> float | None:
    return float(roc_auc_score(fake, scores)) if fake.any() and not fake.all() else None
