"""An AUC as the docs write it."""

import numpy as np

from fakesift.learning.metrics import Outcomes, measure


def auc_with_interval(fake, scores, groups):
    """The 95% interval is from resampled groups, as in `fakesift evaluate`."""
    blank = np.full(len(fake), "")
    auc = measure(Outcomes(np.where(fake, "cloned", "real"), scores, blank, groups, blank, blank), 0).auc
    return f"{auc.value:.3f} ({auc.low:.3f}\N{EN DASH}{auc.high:.3f})"
