"""Error rates on a team's traffic, from audits that were drawn with unequal chances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import beta

from fakesift.domain.classes import Decision
from fakesift.learning.metrics import Estimate


@dataclass(frozen=True)
class AuditRates:
    """With 95% intervals. One is None until an audit bears on it."""

    audits: int
    precision: Estimate | None
    false_alarm_rate: Estimate | None
    recall: Estimate | None
    prevalence: Estimate | None


def audit_rates(audits: Sequence[tuple[str, bool, float]]) -> AuditRates:
    """Each is the model's decision, whether the item was fake, and its chance of being drawn."""
    flagged = np.array([decision == Decision.FLAG for decision, _, _ in audits], bool)
    fake, weights = np.array([one[1] for one in audits], bool), np.array([1 / one[2] for one in audits])
    shares = ((fake, flagged), (flagged, ~fake), (flagged, fake), (fake, np.ones_like(fake)))
    return AuditRates(len(audits), *(_share(hits[among], weights[among]) for hits, among in shares))


def _share(hits: NDArray[np.bool_], weights: NDArray[np.float64]) -> Estimate | None:
    """Korn and Graubard's interval: the exact binomial one, for as many plain draws as would be as precise."""
    if not len(hits):
        return None
    share, kish = float(np.average(hits, weights=weights)), weights.sum() ** 2 / np.square(weights).sum()
    variance = np.square(weights * (hits - share)).sum() / weights.sum() ** 2
    # A heavy band with no hit yet shows no variance, so never count on more draws than were made.
    count = min(len(hits), share * (1 - share) / variance) if hits.any() and not hits.all() else kish
    low = beta.ppf(0.025, share * count, (1 - share) * count + 1) if hits.any() else 0
    high = beta.ppf(0.975, share * count + 1, (1 - share) * count) if not hits.all() else 1
    return Estimate(share, float(low), float(high))
