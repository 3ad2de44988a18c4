"""Spreading labels within tight clusters. The results are model-labelled: they teach a little, and never evaluate."""

from collections.abc import Sequence

import numpy as np

from fakesift.domain.classes import Modality
from fakesift.learning.likeness import clusters_of, cosines
from fakesift.models.sketch import Case, Sketch

WEIGHT = 0.05
MOST_UNLABELLED = 2000  # Of each modality
_CLUSTER_SIZE, _LEAST_GROUPS, _LEAST_COSINE = 12, 2, 0.25


def spread_labels(taught: Sequence[Case], unlabelled: Sequence[Sketch]) -> list[Case]:
    """To the files that lie close to two or more labelled ones of their cluster, where all its labels agree."""
    weak = []
    for modality in Modality:
        known = [case for case in taught if case.sketch.modality is modality and case.sketch.signatures][
            -MOST_UNLABELLED:
        ]
        unknown = [one for one in unlabelled if one.modality is modality and one.signatures][-MOST_UNLABELLED:]
        if not known or not unknown:
            continue
        likeness = np.sum(list(cosines([*(case.sketch for case in known), *unknown]).values()), axis=0)
        likeness /= np.outer(lengths := np.sqrt(likeness.diagonal()), lengths)
        clusters = clusters_of(likeness, len(likeness) // _CLUSTER_SIZE)
        for cluster in np.unique(clusters):
            members = np.flatnonzero(clusters == cluster)
            witnesses = members[members < len(known)]
            labels, groups = ({getattr(known[row], name) for row in witnesses} for name in ("label", "group"))
            if len(labels) == 1 and len(groups) >= _LEAST_GROUPS:
                (label,) = labels
                near = (row for row in members[len(witnesses) :] if likeness[row, witnesses].mean() > _LEAST_COSINE)
                weak += [Case(unknown[row - len(known)], label, "model-labelled", WEIGHT) for row in near]
    return weak
