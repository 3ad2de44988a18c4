"""Turning outputs into probabilities, and budgets into thresholds."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit
from scipy.stats import t as student_t
from sklearn.linear_model import LogisticRegression

from fakesift.models.ensemble import Line
from fakesift.models.thresholds import Budget, Thresholds

Floats = NDArray[np.float64]


def fit_line(raw: Floats, fake: NDArray[np.bool_], weights: Floats) -> Line:
    """Platt scaling. Its penalty keeps a few well-separated files from producing certainty."""
    spread = float(raw.std()) or 1.0
    model = LogisticRegression().fit(raw[:, None] / spread, fake, sample_weight=weights)
    slope = float(model.coef_[0, 0]) / spread
    # An output that does worse than chance is noise, and must not be read upside down.
    return Line(slope, float(model.intercept_[0])) if slope > 0 else Line(0.0, 0.0)


def fit_thresholds(real_scores: Floats, independent: int, budget: Budget) -> Thresholds:
    """Thresholds for the held-out scores of real files, of which `independent` are unrelated to each other."""
    flag, review = (_threshold(real_scores, independent, share) for share in (budget.flag, budget.review))
    return Thresholds(flag, min(flag, review))


def _threshold(scores: Floats, independent: int, share: float) -> float:
    # A new file is one more draw, so n files can vouch for no share below 1 / (n + 1).
    level = (1 - share) * (independent + 1) / independent
    if level <= 1:
        return float(np.quantile(scores, level, method="inverted_cdf"))
    # Too few to see that far into the tail: take the prediction bound of a normal distribution of log-odds.
    log_odds = logit(scores.clip(1e-9, 1 - 1e-9))
    reach = student_t.ppf(1 - share, independent - 1) * np.sqrt(1 + 1 / independent)
    return float(max(scores.max(), expit(log_odds.mean() + reach * log_odds.std(ddof=1))))
