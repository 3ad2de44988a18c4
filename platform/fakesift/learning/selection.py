"""Which files are most worth a label."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.special import expit

from fakesift.domain.classes import Modality, Strategy
from fakesift.learning.likeness import clusters_of, cosines, duplicates, kinds_in, novelty
from fakesift.media.parts import Kind
from fakesift.models.memory import Memory
from fakesift.models.sketch import Floats, Rows, Sketch, unit_rows

SHORTLIST = 3000  # Files that are compared with each other at once
_PICKS_A_SHORTLIST = 1000
_MOST_LABELLED = 2000  # The last of them shape the choice. All rule out their duplicates.
_KIND_SHARES = {Kind.SCENE: 1.0, Kind.FACE: 0.5, Kind.SPEECH: 1.0}
_NOISE, _REPLAY_NOISE = 0.02, 1.0
_LEAST_DOUBT = 0.8  # A model is often sure and wrong about a new generator.
_COVER_SHARE = 0.35  # Of the picks, at most
_NOVEL_WEIGHT = 5  # What a file adds to the size of its cluster, for each standard deviation that it is novel
_BOUNDARY = 0.7  # In log-odds: about where review starts
_REASONS = {
    Strategy.RANDOM: "drawn at random",
    Strategy.CENTROID: "far from all that the model was trained on",
    Strategy.MARGIN: "near the boundary between real and fake",
    Strategy.VARIANCE: "like many files that the model knows little about",
}
_NOVEL, _UNCOVERED = "stands for a novel cluster", "stands for a cluster that has no label"


@dataclass(frozen=True)
class Pick:
    """`index` is into the pool. Files of one `cluster` look or sound alike."""

    index: int
    cluster: int
    reason: str


def select(
    memory: Memory,
    pool: Sequence[Sketch],
    count: int,
    labelled: Sequence[Sketch] = (),
    strategy: Strategy = Strategy.MIXED,
    seed: int = 0,
) -> list[Pick]:
    """The best first. None is a duplicate of another, or of a file that is `labelled` or that taught the model."""
    known = list(dict.fromkeys([*(case.sketch for case in (*memory.calibration, *memory.taught)), *labelled]))
    chance, log_odds = np.random.default_rng(seed), memory.log_odds(pool)
    waiting, picks = np.arange(len(pool)), list[Pick]()
    while len(picks) < count and len(waiting):
        listed = _shortlist(waiting, log_odds, strategy, chance)
        earlier = [*known, *(pool[pick.index] for pick in picks)]
        round_ = _Round(memory, [pool[row] for row in listed], log_odds[listed], earlier)
        wanted, first = min(count - len(picks), _PICKS_A_SHORTLIST), max((one.cluster for one in picks), default=0) + 1
        for row, reason in islice(round_.choices(strategy, wanted, chance), wanted):
            picks.append(Pick(int(listed[row]), first + int(round_.clusters[row]), reason))
        waiting = np.setdiff1d(waiting, listed[~round_.open])
    return picks


def _shortlist(
    waiting: NDArray[np.intp], log_odds: Floats, strategy: Strategy, chance: np.random.Generator
) -> NDArray[np.intp]:
    """Half of it is the most doubtful files, and half a sample of the others, in which clusters show."""
    if len(waiting) <= SHORTLIST:
        return waiting
    by_doubt = waiting[np.argsort(np.abs(log_odds[waiting] - _BOUNDARY))]
    doubtful = SHORTLIST // 2 if strategy in (Strategy.MIXED, Strategy.MARGIN) else 0
    return np.append(by_doubt[:doubtful], chance.choice(by_doubt[doubtful:], SHORTLIST - doubtful, False))


class _Round:
    """Chooses from one shortlist. `open` marks the files that may still be chosen."""

    def __init__(self, memory: Memory, sketches: Sequence[Sketch], log_odds: Floats, known: Sequence[Sketch]) -> None:
        self._memory, self._sketches, self._log_odds, self._known = memory, sketches, log_odds, known
        by_kind = cosines(sketches)
        self._likeness = np.zeros((len(sketches),) * 2, np.float32)
        for kind, cosine in by_kind.items():
            self._likeness += _KIND_SHARES[kind] * cosine
        self._duplicates = duplicates(sketches, sketches)
        self.open = np.ones(len(sketches), bool)
        for start in range(0, len(known), SHORTLIST):
            self.open &= ~duplicates(sketches, known[start : start + SHORTLIST]).any(axis=1)
        self.clusters = clusters_of(self._likeness, round(len(sketches) ** 0.5))

    def choices(self, strategy: Strategy, count: int, chance: np.random.Generator) -> Iterator[tuple[int, str]]:
        if strategy in (Strategy.MIXED, Strategy.VARIANCE):
            yield from self._by_variance(strategy is Strategy.MIXED, count)
            return
        if strategy is Strategy.CENTROID:
            merits = novelty(self._memory, self._sketches)
        else:
            merits = self._nearness_to_boundary() if strategy is Strategy.MARGIN else chance.random(len(self.open))
        while self.open.any():
            yield self._take(merits, self.open), _REASONS[strategy]

    def _take(self, merits: NDArray[np.floating], among: NDArray[np.bool_]) -> int:
        row = int(np.flatnonzero(among)[merits[among].argmax()])
        self.open &= ~self._duplicates[row]
        self.open[row] = False
        return row

    def _by_variance(self, mixed: bool, count: int) -> Iterator[tuple[int, str]]:
        """Each pick is the one whose label would most lower the variance of a correction over the whole pool.

        The mix first takes one file from each cluster that has no label. After that, every second pick is the file
        nearest the boundary, and doubtful files weigh a little more in the others.
        """
        chances = expit(self._log_odds).astype(np.float32)
        doubt = (4 * chances * (1 - chances)).clip(_LEAST_DOUBT if mixed else 1)
        modalities = np.unique([one.modality for one in self._sketches], return_inverse=True)[1]
        turns = np.sqrt(np.bincount(modalities))[modalities]
        covariance = self._unexplained()
        variances, reach = covariance.diagonal().copy(), np.square(covariance) @ doubt
        explained, taken = np.zeros((count, len(doubt)), np.float32), list[int]()
        uncovered = self._uncovered()[: math.ceil(_COVER_SHARE * count)] if mixed else []
        while len(taken) < count and self.open.any():
            merits = doubt * reach / (variances + _NOISE / doubt)
            if uncovered:
                cluster, reason = uncovered.pop(0)
                if not (among := self.open & (self.clusters == cluster)).any():
                    continue
            elif mixed and len(taken) % 2 == 0:
                merits, among, reason = self._nearness_to_boundary(), self.open, _REASONS[Strategy.MARGIN]
            else:
                # Merits cannot be compared between modalities, so they take turns, a rare one more than its share.
                owed = turns / (1 + 2 * np.bincount(modalities[taken], minlength=len(Modality))[modalities])
                among, reason = self.open & (owed == owed[self.open].max()), _REASONS[Strategy.VARIANCE]
            row, past = self._take(merits, among), explained[: len(taken)]
            yield row, reason
            # A rank-one update, which leaves the large matrix unwritten.
            column = (covariance[row] - past[:, row] @ past) / np.sqrt(variances[row] + _NOISE / doubt[row])
            pulled = covariance @ (weighted := doubt * column) - (past @ weighted) @ past
            reach += column * (column * (column @ weighted) - 2 * pulled)
            variances, explained[len(taken)] = (variances - np.square(column)).clip(min=0), column
            taken.append(row)

    def _nearness_to_boundary(self) -> Floats:
        return -np.abs(self._log_odds - _BOUNDARY)

    def _unexplained(self) -> Rows:
        """The pool's likeness, less what the replay set and the labelled files already tell."""
        covariance = self._likeness.copy()
        given = [*(case.sketch for case in self._memory.replay), *self._known[-_MOST_LABELLED:]]
        for kind in kinds_in(self._sketches):
            if own := [one for one in given if kind in one.signatures]:
                rows = unit_rows(own, kind)
                root = cholesky(rows @ rows.T + _REPLAY_NOISE * np.eye(len(own), dtype=np.float32), lower=True)
                told = solve_triangular(root, rows @ unit_rows(self._sketches, kind).T, lower=True)
                covariance -= _KIND_SHARES[kind] * told.T @ told
        return covariance

    def _uncovered(self) -> list[tuple[int, str]]:
        """The clusters that no labelled file is nearest to, each with a reason. The large and the novel come first."""
        covered = set[int]()
        for kind in kinds_in(self._sketches):
            if own := [one for one in self._known[-_MOST_LABELLED:] if kind is next(iter(one.signatures), None)]:
                cosine = unit_rows(own, kind) @ unit_rows(self._sketches, kind).T
                covered.update(self.clusters[cosine.argmax(axis=1)].tolist())
        sizes, beyond = np.bincount(self.clusters), novelty(self._memory, self._sketches)
        novel, excess = (np.bincount(self.clusters, one) for one in (beyond > 0, beyond.clip(0) / (beyond.std() or 1)))
        ranked = (one for one in np.argsort(-(sizes + _NOVEL_WEIGHT * excess)).tolist() if one not in covered)
        return [(one, _NOVEL if novel[one] > sizes[one] / 2 else _UNCOVERED) for one in ranked]
