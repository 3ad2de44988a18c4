"""What a bundle keeps of its training files, so that it can be adapted and gated without them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans

from fakesift.domain.classes import Label, Modality
from fakesift.learning.examples import balanced_weights
from fakesift.learning.likeness import SIGNED_KINDS, distances_to
from fakesift.learning.metrics import Outcomes
from fakesift.models.memory import Memory, Tails
from fakesift.models.sketch import Case, Sketch, signature_of, unit_rows

MOST_CASES = {Modality.IMAGE: 600, Modality.VIDEO: 230, Modality.AUDIO: 500}  # To replay, and as many for reference
_MOST_CENTROIDS, _LEAST_A_CENTROID, _MOST_CLUSTERED = 48, 5, 3000
_USUAL_SHARE = 0.8


def fit_memory(sketches: Sequence[Sketch], outcomes: Outcomes, tails: Tails) -> Memory:
    """One sketch for each of the outcomes, from held-out verdicts."""
    chance = np.random.default_rng(0)
    _, group = np.unique(outcomes.groups, return_inverse=True)
    replayed = chance.permutation(group.max() + 1)[group] % 2 == 0

    def drawn(side: np.ndarray) -> list[Case]:
        cases = []
        for modality, most in MOST_CASES.items():
            if len(rows := np.flatnonzero(side & (outcomes.modalities == modality))):
                weights = balanced_weights(outcomes.labels[rows], outcomes.collections[rows], rows)
                for row in np.sort(chance.choice(rows, min(most, len(rows)), False, weights / weights.sum())).tolist():
                    cases.append(Case(replace(sketches[row], numbers={}), Label(outcomes.labels[row]), str(group[row])))
        return cases

    centroids, usual = [], {}
    for kind in SIGNED_KINDS:
        seen, unseen = (
            [sketches[row] for row in chance.permutation(np.flatnonzero(side)) if kind in sketches[row].signatures]
            for side in (replayed, ~replayed)
        )
        if len(seen) >= _LEAST_A_CENTROID and unseen:
            count = min(_MOST_CENTROIDS, len(seen) // _LEAST_A_CENTROID)
            means = KMeans(count, n_init=1, max_iter=20, random_state=0).fit(unit_rows(seen[:_MOST_CLUSTERED], kind))
            own = [Sketch(seen[0].modality, {kind: np.sign(signature_of(one))}, {}) for one in means.cluster_centers_]
            usual[kind] = float(np.quantile(distances_to(own, unseen[:_MOST_CLUSTERED], kind), _USUAL_SHARE))
            centroids += own
    return Memory(drawn(replayed), drawn(~replayed), centroids, usual, tails)
