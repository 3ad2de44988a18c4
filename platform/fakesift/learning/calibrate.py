"""Turning budgets into thresholds."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit
from scipy.stats import t as student_t

from fakesift.models.thresholds import SHARES

Floats = NDArray[np.float64]


def fit_tail(real_scores: Floats, independent: int, weights: Floats | None = None) -> list[float]:
    """A threshold for each of SHARES, from held-out real files, of which `independent` are unrelated to each other."""
    found = np.minimum.accumulate([_threshold(real_scores, independent, share, weights) for share in SHARES])
    return list(map(float, found))


def _threshold(scores: Floats, independent: int, share: float, weights: Floats | None) -> float:
    # A new file is one more draw, so n unrelated files can vouch for no share below 1 / (n + 1).
    if (independent + 1) * share >= 1:
        level = (1 - share) * (len(scores) + 1) / len(scores)
        return float(np.quantile(scores, min(1, level), method="inverted_cdf", weights=weights))
    # Too few to see that far into the tail: take the prediction bound of a normal distribution of log-odds.
    log_odds = logit(scores.clip(1e-9, 1 - 1e-9))
    reach = student_t.ppf(1 - share, independent - 1) * np.sqrt(1 + 1 / independent)
    return float(max(scores.max(), expit(log_odds.mean() + reach * log_odds.std(ddof=1))))
