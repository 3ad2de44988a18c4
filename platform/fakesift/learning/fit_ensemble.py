"""Fitting the trees on the heads' held-out outputs, and calibrating them on their own."""

from dataclasses import replace

import lightgbm
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from fakesift.domain.classes import Label
from fakesift.learning.calibrate import fit_line
from fakesift.learning.examples import Examples
from fakesift.models.ensemble import Columns, Ensemble, Line

# Small trees with large leaves: anything finer learns the collections instead of the forgery.
_SHARED = {
    "num_leaves": 4,
    "min_data_in_leaf": 300,
    "bagging_fraction": 0.5,
    "bagging_freq": 1,
    "feature_fraction_bynode": 0.5,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "seed": 0,
    "verbosity": -1,
}
_FOREST = {"boosting": "rf", "objective": "regression", "num_iterations": 100}
_TRUSTS = (0.1, 0.25, 0.5, 1.0)
_BOOSTED = {"objective": "binary", "num_iterations": 40, "learning_rate": 0.02}


def fit_ensemble(columns: Columns, lead: str, label: Label, examples: Examples) -> tuple[Ensemble, NDArray[np.float64]]:
    """The ensemble for `label` against real, and every file's log-odds from one fitted without its fold."""
    fake, real = examples.labels == label, examples.labels == Label.REAL
    weights = examples.weights * (fake / examples.weights[fake].sum() + real / examples.weights[real].sum())
    used = fake | real
    weights *= used.sum() / 2
    lead_line = fit_line(columns[lead][used], fake[used], weights[used])

    def fit(rows: NDArray[np.bool_]) -> Ensemble:
        return _fit_trees(
            {name: column[rows] for name, column in columns.items()}, lead, lead_line, fake[rows], weights[rows]
        )

    raw = np.zeros(len(examples))
    for fold in np.unique(examples.folds):
        out = examples.folds == fold
        raw[out] = fit(used & ~out).log_odds({name: column[out] for name, column in columns.items()})
    # Trees that learned only the collections make held-out files worse, and are then turned down.
    start = lead_line(columns[lead])
    trust = max(
        _TRUSTS,
        key=lambda one: roc_auc_score(fake[used], (start + one * (raw - start))[used], sample_weight=weights[used]),
    )
    raw = start + trust * (raw - start)
    calibration = fit_line(raw[used], fake[used], weights[used])
    return replace(fit(used), trust=trust, calibration=calibration), calibration(raw)


def _fit_trees(
    columns: Columns, lead: str, lead_line: Line, fake: NDArray[np.bool_], weights: NDArray[np.float64]
) -> Ensemble:
    matrix, start = np.column_stack(list(columns.values())), lead_line(columns[lead])
    # The trees may sharpen the lead head, but never turn it round.
    shared = _SHARED | {"monotone_constraints": [int(name == lead) for name in columns]}
    # LightGBM's forest takes no starting score, so it fits the residual, which is about a quarter of the log-odds.
    forest = lightgbm.train(shared | _FOREST, lightgbm.Dataset(matrix, fake - expit(start), weight=weights))
    boosted = lightgbm.train(shared | _BOOSTED, lightgbm.Dataset(matrix, fake, weight=weights, init_score=start))
    return Ensemble(tuple(columns), lead, lead_line, forest, boosted, trust=1.0, calibration=Line(1.0, 0.0))
