"""Fitting what answers one analysis, from held-out evidence about each file."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from fakesift.domain.classes import Label
from fakesift.learning.examples import Examples, balanced_weights
from fakesift.learning.fit_ensemble import fit_ensemble
from fakesift.models.analyses import Analysis
from fakesift.models.classifier import Detector, Verdict
from fakesift.models.evidence import Evidence
from fakesift.models.passages import Pooling

MIN_FILES_PER_SIDE = 3
_MOST_SHARPNESS = 10


def fit_detector(
    analysis: Analysis, evidence: Mapping[int, Evidence], files: Examples
) -> tuple[Detector, dict[int, Verdict]] | None:
    """`evidence` is by the number of the file. Files of weight 0 in `files` get a verdict, and teach nothing."""
    counts = [len(one.passages) for one in evidence.values()]
    rows = files.take(np.repeat(np.array(list(evidence), np.intp), counts))
    fake, real = (np.isin(rows.labels, side) & (rows.weights > 0) for side in (analysis.labels, [Label.REAL]))
    if min(len(set(rows.files[side])) for side in (fake, real)) < MIN_FILES_PER_SIDE:
        return None
    used, weights = fake | real, np.zeros(len(rows))
    weights[used] = balanced_weights(np.where(fake, "fake", Label.REAL)[used], rows.collections[used], rows.files[used])
    weights *= len(set(rows.files[used])) / used.sum()  # The passages of one file are not so many witnesses.

    signs = list(dict.fromkeys(name for one in evidence.values() for name in one.signs))
    columns = {
        name: np.concatenate([one.columns.get(name, np.full(len(one.passages), np.nan)) for one in evidence.values()])
        for name in (*signs, *next(iter(evidence.values())).context)
    }
    ensemble, log_odds = fit_ensemble(columns, signs, replace(rows, weights=weights), analysis.reals_below_knot)
    spread = float(np.sqrt(np.cov(log_odds[real], aweights=weights[real], ddof=0)))
    detector = Detector(analysis, ensemble, Pooling(spread), _fit_sharpness(evidence, rows, weights * fake))
    by_file = zip(evidence.items(), np.split(log_odds, np.cumsum(counts)[:-1]), strict=True)
    return detector, {number: Verdict.pooled(detector, one, own) for (number, one), own in by_file}


def _fit_sharpness(evidence: Mapping[int, Evidence], rows: Examples, weights: np.ndarray) -> float:
    classes = list(next(iter(evidence.values())).by_class)
    if len(classes) < 2:
        return 1.0
    outputs = np.concatenate([np.column_stack(list(one.by_class.values())) for one in evidence.values()])
    truth = (rows.labels[:, None] == np.array(classes)) * weights[:, None]
    found = minimize_scalar(
        lambda one: -(truth * log_softmax(one * outputs, axis=1)).sum(), bounds=(0, _MOST_SHARPNESS)
    )
    return float(found.x)
