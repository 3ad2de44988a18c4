"""Fitting an ensemble on the heads' held-out outputs, and calibrating it on its own."""

from collections.abc import Sequence
from dataclasses import replace

import lightgbm
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from sklearn.metrics import roc_auc_score

from fakesift.domain.classes import Label
from fakesift.learning.examples import Examples
from fakesift.models.ensemble import Calibration, Columns, Ensemble, Floats, WeightedSum

# Small trees with large leaves: anything finer learns the collections instead of the forgery.
_SHARED = {
    "num_leaves": 4,
    "min_data_in_leaf": 300,
    "bagging_fraction": 0.5,
    "bagging_freq": 1,
    "lambda_l2": 1e-9,  # A bag drawn from very few rows may be empty.
    "feature_fraction_bynode": 0.5,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "seed": 0,
    "verbosity": -1,
}
_FOREST = {"boosting": "rf", "objective": "regression", "num_iterations": 100}
_LEAST_SLOPE = 0.05  # So that files below the knot keep their order
_TRUSTS = (0.1, 0.25, 0.5, 1.0)
_BOOSTED = {"objective": "binary", "num_iterations": 40, "learning_rate": 0.02}


def fit_ensemble(
    columns: Columns, signs: Sequence[str], examples: Examples, reals_below_knot: float = 2 / 3
) -> tuple[Ensemble, Floats]:
    """The ensemble for the weighted rows, fake against real, and every row's log-odds from one without its fold.

    In the columns named by `signs`, more means likelier fake.
    """
    fake, weights, used = examples.labels != Label.REAL, examples.weights, examples.weights > 0
    summed = _fit_sum({name: columns[name][used] for name in signs}, fake[used], weights[used])

    def fit(rows: NDArray[np.bool_]) -> Ensemble:
        return _fit_trees({name: column[rows] for name, column in columns.items()}, summed, fake[rows], weights[rows])

    start = summed(columns)
    raw = start.copy()
    for fold in np.unique(examples.folds):
        if (used & ~(out := examples.folds == fold)).sum() > 1:
            raw[out] = fit(used & ~out).log_odds({name: column[out] for name, column in columns.items()})
    # Trees that learned only the collections make held-out files worse, and are then turned down.
    trust = max(
        _TRUSTS,
        key=lambda one: roc_auc_score(fake[used], (start + one * (raw - start))[used], sample_weight=weights[used]),
    )
    raw = start + trust * (raw - start)
    calibration = _fit_calibration(raw[used], fake[used], weights[used], reals_below_knot)
    return replace(fit(used), trust=trust, calibration=calibration), calibration(raw)


def _fit_sum(columns: Columns, fake: NDArray[np.bool_], weights: Floats) -> WeightedSum:
    """Penalised logistic regression with no negative slope, since a head must never be read upside down."""
    matrix = np.ma.masked_invalid(np.column_stack(list(columns.values())))
    centres = np.ma.filled(np.ma.average(matrix, axis=0, weights=weights), 0)
    spreads = np.maximum(np.ma.filled(matrix.std(axis=0), 1), 1e-6)
    scaled = np.column_stack([((matrix - centres) / spreads).filled(0), np.ones(len(fake))])
    sides = np.where(fake, 1, -1)

    def loss(slopes: Floats) -> float:
        return float(
            np.square(slopes[:-1]).sum() / 2 - (weights * log_expit(sides * (scaled * slopes).sum(axis=1))).sum()
        )

    found = minimize(loss, np.zeros(scaled.shape[1]), bounds=[(0, None)] * len(columns) + [(None, None)]).x
    slopes = dict(zip(columns, (found[:-1] / spreads).tolist(), strict=True))
    return WeightedSum(slopes, dict(zip(columns, centres.tolist(), strict=True)), float(found[-1]))


def _fit_calibration(raw: Floats, fake: NDArray[np.bool_], weights: Floats, below_knot: float) -> Calibration:
    knot = float(np.quantile(raw[~fake], below_knot))
    fitted = _fit_sum({"all": raw, "past": (raw - knot).clip(min=0)}, fake, weights)
    intercept = float(fitted({"all": np.zeros(1), "past": np.zeros(1)})[0])
    return Calibration(max(_LEAST_SLOPE, fitted.slopes["all"]), intercept, knot, fitted.slopes["past"])


def _fit_trees(columns: Columns, summed: WeightedSum, fake: NDArray[np.bool_], weights: Floats) -> Ensemble:
    matrix, start = np.column_stack(list(columns.values())), summed(columns)
    # The trees may sharpen a head, but never turn it round. Nor may they read anything into a gap.
    shared = _SHARED | {"monotone_constraints": [int(name in summed.slopes) for name in columns], "use_missing": False}
    # LightGBM's forest takes no starting score, so it fits the residual, which is about a quarter of the log-odds.
    forest = lightgbm.train(shared | _FOREST, lightgbm.Dataset(matrix, fake - expit(start), weight=weights))
    boosted = lightgbm.train(shared | _BOOSTED, lightgbm.Dataset(matrix, fake, weight=weights, init_score=start))
    return Ensemble(tuple(columns), summed, forest, boosted, trust=1.0, calibration=Calibration())
