"""Whether new traffic differs from old, by tests that all share one permutation null."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from fakesift.domain.classes import Modality
from fakesift.learning.cluster_watch import NovelCluster, Watch
from fakesift.learning.likeness import cosines, duplicates
from fakesift.models.memory import Memory
from fakesift.models.sketch import Floats, Rows, Sketch

LEAST_ITEMS = 30  # Different ones, in each window
MOST_ITEMS = 2000  # A larger window is sampled.
FALSE_ALARM_RATE = 0.02
PERMUTATIONS = 999
# Of the false alarms: the classifier's, the named features' and the cluster watch's, whose task is the hardest
_TEST_SHARES = np.array([0.15, 0.15, 0.7])
_RIDGE = 1.0
_MOST_FEATURES = 8
_NAMED_BELOW = 0.05


@dataclass(frozen=True)
class Shift:
    """`auc` is the chance that a new file has more of it than an old one."""

    feature: str
    auc: float
    old_median: float
    new_median: float


@dataclass(frozen=True)
class Drift:
    """With too few items, `drifted`, `auc` and `p_value` are None. The counts are of different items."""

    modality: Modality
    old_items: int
    new_items: int
    summary: str
    drifted: bool | None = None
    auc: float | None = None
    p_value: float | None = None
    features: list[Shift] = field(default_factory=list)
    clusters: list[NovelCluster] = field(default_factory=list)


def find_drift(memory: Memory, old: Sequence[Sketch], new: Sequence[Sketch], seed: int = 0) -> list[Drift]:
    """One for each modality that either window has. A cluster's `members` are indices into `new`."""
    chance = np.random.default_rng(seed)
    present = {one.modality for one in (*old, *new)}
    return [_drift_of(modality, memory, old, new, chance) for modality in Modality if modality in present]


def _drift_of(
    modality: Modality, memory: Memory, old: Sequence[Sketch], new: Sequence[Sketch], chance: np.random.Generator
) -> Drift:
    old_rows, new_rows = (_different(window, modality, chance) for window in (old, new))
    counts = len(old_rows), len(new_rows)
    if min(counts) < LEAST_ITEMS:
        return Drift(modality, *counts, f"Too few items to tell: each window needs {LEAST_ITEMS} different ones.")
    earlier = [old[row] for row in old_rows]
    new_rows = new_rows[~duplicates([new[row] for row in new_rows], earlier).any(axis=1)]
    if not len(new_rows):
        return Drift(modality, *counts, "No drift: every new item repeats an old one.", False, 0.5, 1.0)

    sketches = [*earlier, *(new[row] for row in new_rows)]
    is_new = np.arange(len(sketches)) >= len(earlier)
    # The first row is how the items really came.
    deals = np.vstack([is_new, chance.permuted(np.tile(is_new, (PERMUTATIONS, 1)), axis=1)]).astype(np.float32)
    by_kind, log_odds = cosines(sketches), memory.log_odds(sketches)
    names, values = _named_features(sketches, log_odds)
    ranks = rankdata(values, axis=0) / len(values) - 0.5
    aucs = _classifier_aucs(np.sum([ranks @ ranks.T * 3 / len(names), *by_kind.values()], axis=0), deals)
    watch = Watch(by_kind, log_odds, deals)
    feature_aucs = _aucs(deals @ rankdata(values, axis=0), is_new)
    strongest = np.abs(feature_aucs - 0.5).max(axis=1)

    p_values = _p_values(np.column_stack([aucs, strongest, watch.statistic])) / _TEST_SHARES
    # The least of several p-values is itself a statistic, with a null of its own.
    p_value = float(_p_values(-p_values.min(axis=1, keepdims=True))[0, 0])
    if p_value > FALSE_ALARM_RATE:
        return Drift(modality, *counts, "No drift was found.", False, float(aucs[0]), p_value)
    shifts = [
        Shift(name, float(auc), *(float(np.median(column[is_new == side])) for side in (False, True)))
        for name, auc, column in zip(names, feature_aucs[0], values.T, strict=True)
        if (strongest >= abs(auc - 0.5)).mean() <= _NAMED_BELOW
    ]
    shifts = sorted(shifts, key=lambda one: -abs(one.auc - 0.5))[:_MOST_FEATURES]
    clusters = watch.clusters(np.r_[old_rows, new_rows])
    kinds = (clusters, "novel cluster"), (shifts, "shifted feature")
    found = [f"{len(some)} {what}{'s' * (len(some) > 1)}" for some, what in kinds if some]
    summary = f"Drift: {' and '.join(found) or 'the new items differ a little in many ways'}."
    return Drift(modality, *counts, summary, True, float(aucs[0]), p_value, shifts, clusters)


def _different(window: Sequence[Sketch], modality: Modality, chance: np.random.Generator) -> NDArray[np.intp]:
    """The first of each set of duplicates, since a file that is posted a thousand times is one piece of evidence."""
    rows = np.flatnonzero([one.modality is modality for one in window])
    rows = np.sort(chance.permutation(rows)[:MOST_ITEMS])
    sketches = [window[row] for row in rows.tolist()]
    return rows[~np.tril(duplicates(sketches, sketches), -1).any(axis=1)]


def _named_features(sketches: Sequence[Sketch], log_odds: Floats) -> tuple[list[str], Floats]:
    """(n, features). A file that lacks one is given the median."""
    named = [
        one.numbers | {f"{name} log-odds": value for name, value in one.log_odds.items()} | {"score log-odds": own}
        for one, own in zip(sketches, log_odds, strict=True)
    ]
    names = list(dict.fromkeys(name for one in named for name, value in one.items() if np.isfinite(value)))
    values = np.array([[one.get(name, np.nan) for name in names] for one in named])
    return names, np.where(np.isfinite(values), values, np.nanmedian(values, axis=0))


def _classifier_aucs(kernel: Rows, deals: Rows) -> Floats:
    """Kernel ridge that tells new from old. Leave-one-out predictions are linear in the labels, so deals are cheap."""
    inverse = np.linalg.inv(kernel + _RIDGE * np.eye(len(kernel))).astype(np.float32)
    targets = deals - deals[0].mean()
    ranks = rankdata(targets - targets @ inverse / inverse.diagonal(), axis=1)
    return _aucs((ranks * deals).sum(axis=1), deals[0] > 0)


def _aucs(rank_sums: Floats, is_new: NDArray[np.bool_]) -> Floats:
    return np.asarray((rank_sums / is_new.sum() - (is_new.sum() + 1) / 2) / (~is_new).sum())


def _p_values(statistics: Floats) -> Floats:
    """For each deal and column, the share of deals that reach it."""
    return np.asarray(rankdata(-statistics, "max", axis=0) / len(statistics))
