"""Finding neighbourhoods that hold far more new items than chance would put there.

A new generator at a few percent of the traffic hardly moves a classifier of old against new, and fills a few of these.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit, logsumexp, rel_entr

from fakesift.media.parts import Kind
from fakesift.models.sketch import Floats, Rows

_SIZES = (12, 24, 48, 96)
_SHOWN_BELOW = 0.1
_MOST_CLUSTERS = 5
_SUSPICIONS = (0, 0.3, 1.5)  # What a sure fake gains in cosine, as a neighbour


@dataclass(frozen=True)
class NovelCluster:
    """`members` are its new items, the most typical first. Chance would have put `expected` of them there."""

    kind: Kind
    members: list[int]
    old_items: int
    expected: float
    mean_score: float


@dataclass(frozen=True)
class _Neighbourhoods:
    """`members` is (centres, size), nearest first. `surprise` is (deals, centres)."""

    kind: Kind
    members: NDArray[np.intp]
    surprise: Floats


class Watch:
    """`deals` is (deals, items), with 1 for new. The first deal is the true one."""

    def __init__(self, by_kind: Mapping[Kind, Rows], log_odds: Floats, deals: Rows) -> None:
        self._scores, self._is_new = expit(log_odds), deals[0] > 0
        self._scans = [one for kind, cosine in by_kind.items() for one in self._scan(kind, cosine, deals)]
        # A generator spreads over several neighbourhoods, so the mean likelihood ratio tells more than the greatest.
        each = [logsumexp(one.surprise, axis=1) for one in self._scans]
        self.statistic = np.asarray(logsumexp([np.zeros(len(deals)), *each], axis=0))

    def clusters(self, numbers: NDArray[np.intp]) -> list[NovelCluster]:
        """The most surprising first, without those that mostly repeat another. `numbers` renames the items."""
        if (self.statistic >= self.statistic[0]).mean() > _SHOWN_BELOW:
            return []
        greatest = np.max([one.surprise.max(axis=1) for one in self._scans], axis=0)
        least = min(greatest[0], np.quantile(greatest[1:], 1 - 2 * _SHOWN_BELOW))
        found = [
            (-one.surprise[0, centre], one.kind, one.members[centre].tolist())
            for one in self._scans
            for centre in np.flatnonzero(one.surprise[0] >= least)
        ]
        clusters, shown = [], set[int]()
        for _, kind, members in sorted(found):
            new = [row for row in members if self._is_new[row]]
            if len(shown.intersection(new)) < len(new) / 4:
                shown.update(new)
                expected, score = float(len(members) * self._is_new.mean()), float(self._scores[new].mean())
                clusters.append(NovelCluster(kind, numbers[new].tolist(), len(members) - len(new), expected, score))
        return clusters[:_MOST_CLUSTERS]

    def _scan(self, kind: Kind, cosine: Rows, deals: Rows) -> Iterator[_Neighbourhoods]:
        rows = np.flatnonzero(cosine.diagonal())
        cosine, share = cosine[np.ix_(rows, rows)], deals[0].mean()
        # A generator's output may have little in common but that the model half suspects it.
        for suspicion in _SUSPICIONS:
            nearest = rows[np.argsort(-cosine - suspicion * self._scores[rows], axis=1)[:, : _SIZES[-1]]]
            for size in (size for size in _SIZES if size < len(rows)):
                members = nearest[:, :size]
                starts, shape = np.arange(0, members.size + 1, size), (len(rows), deals.shape[1])
                inside = csr_array((np.ones(members.size, np.float32), members.ravel(), starts), shape)
                seen = np.arange(size + 1) / size
                # The log-likelihood ratio of each count, where it is an excess
                ratios = size * (rel_entr(seen, share) + rel_entr(1 - seen, 1 - share)) * (seen > share)
                yield _Neighbourhoods(kind, members, ratios.astype(np.float32)[(inside @ deals.T).T.astype(np.intp)])
