"""Fitting the correction of one analysis: ridge regression on the base's mistakes, held still at the replay set."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve

from fakesift.domain.classes import Label
from fakesift.learning.likeness import duplicates
from fakesift.learning.triplet import fit_triplet
from fakesift.models.analyses import ANALYSES, Analysis
from fakesift.models.correction import Correction, bounded
from fakesift.models.sketch import Case, unit_rows

MOST_CASES = 5000  # A fit takes the cube of this in time.
# Where a file should score. One that is past that already teaches only to leave it there.
REAL_LOG_ODDS = -1.0
# Fakes are raised less when few real files show where they end, or those that resemble them would be flagged too.
FAKE_LOG_ODDS, REAL_SHARES = (3.0, 4.0), (0.0, 0.6)
LABEL_NOISE, REPLAY_NOISE, NEARNESS_NOISE = 0.08, 0.1, 0.2  # As shares of a signature's likeness to itself
DISTRUST = 0.3  # The prior variance of a local change in the base's slope
MISTAKE = 1.5  # In log-odds
TRIPLET_SHARE = 4  # Its embeddings have about a fifth of a signature's squared length.


def teaches(case: Case, analysis: Analysis) -> bool:
    sketch = case.sketch
    asked = sketch.modality is analysis.modalities[0] and analysis.name in sketch.log_odds
    return asked and analysis.learns_from in sketch.signatures and case.label in (Label.REAL, *analysis.labels)


def fit_correction(
    analysis: Analysis, taught: Sequence[Case], replay: Sequence[Case], triplet: bool = False
) -> Correction | None:
    """None if no label disagrees with the base. Past the limit, the last of `taught` are used."""
    taught = [case for case in taught if teaches(case, analysis)][-MOST_CASES:]
    real_share = sum(case.label is Label.REAL for case in taught) / max(1, len(taught))
    errors = np.array([_error(case, analysis, np.interp(real_share, REAL_SHARES, FAKE_LOG_ODDS)) for case in taught])
    if not (kind := analysis.learns_from) or not (mistaken := np.abs(errors) > MISTAKE).any():
        return None
    # Of every modality: the few videos alone would not stop "polished" from coming to mean "generated".
    held = [case for case in replay if kind in case.sketch.signatures]
    cases = [*taught, *held]
    rows, weights = unit_rows([case.sketch for case in cases], kind), np.array([case.weight for case in cases])
    sketches = [case.sketch for case in taught]
    weights[: len(taught)] /= duplicates(sketches, sketches).sum(axis=1).clip(min=1)
    log_odds = bounded(np.array([case.sketch.log_odds.get(analysis.name, 0.0) for case in cases]))
    projection = np.zeros((rows.shape[1], 0), np.float32)
    if triplet:
        projection = TRIPLET_SHARE**0.5 * fit_triplet(rows, np.array([case.label for case in cases]), weights)
    embedded = rows @ projection
    kernel = (rows @ rows.T + embedded @ embedded.T) * (1 + DISTRUST * np.outer(log_odds, log_odds))

    def dual(targets: np.ndarray, noise: float) -> np.ndarray:
        noises = np.r_[np.full(len(taught), noise), np.full(len(held), REPLAY_NOISE)] / weights
        return np.asarray(solve(kernel + np.diag(noises), np.r_[targets, np.zeros(len(held))], assume_a="pos"))

    duals = np.column_stack([dual(errors, LABEL_NOISE), dual(mistaken, NEARNESS_NOISE)])
    slabs = np.array([duals, DISTRUST * log_odds[:, None] * duals], np.float32)
    return Correction(rows.T @ slabs + projection @ (embedded.T @ slabs))


def _error(case: Case, analysis: Analysis, fake_log_odds: float) -> float:
    log_odds = case.sketch.log_odds
    if case.label is Label.REAL:
        return min(0.0, REAL_LOG_ODDS - log_odds[analysis.name])
    # A fake that another analysis of its class catches is no mistake of this one.
    surest = max(log_odds[one.name] for one in ANALYSES if case.label in one.labels and one.name in log_odds)
    return max(0.0, fake_log_odds - surest)
