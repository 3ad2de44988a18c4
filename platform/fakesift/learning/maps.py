"""Files as points in a plane, for people to look at."""

from collections.abc import Sequence

import numpy as np
from sklearn.manifold import TSNE

from fakesift.learning.likeness import coordinates, cosines, kinds_in
from fakesift.learning.triplet import fit_triplet
from fakesift.models.memory import Memory
from fakesift.models.sketch import Case, Rows, Sketch, unit_rows

_LEAST_FOR_TSNE = 10


def map_by_look(sketches: Sequence[Sketch]) -> Rows:
    """(n, 2), with files that look or sound alike together."""
    if len(sketches) < 2:
        return np.zeros((len(sketches), 2), np.float32)
    points = coordinates(np.sum(list(cosines(sketches).values()), axis=0), 24)
    if len(points) < _LEAST_FOR_TSNE:
        return points[:, :2]
    layout = TSNE(perplexity=min(20, len(points) / 3), max_iter=400, init="random", random_state=0)
    return np.asarray(layout.fit_transform(points))


def map_by_class(memory: Memory, labelled: Sequence[Case], sketches: Sequence[Sketch]) -> Rows:
    """(n, 2), along the two directions of the triplet embedding in which the training files spread most."""
    if not sketches:
        return np.zeros((0, 2), np.float32)
    kind = kinds_in(sketches)[0]
    cases = [case for case in (*memory.replay, *labelled) if kind in case.sketch.signatures]
    rows = unit_rows([case.sketch for case in cases], kind)
    projection = fit_triplet(rows, np.array([case.label for case in cases]), np.ones(len(cases)))
    plane = np.linalg.svd((embedded := rows @ projection) - embedded.mean(axis=0), full_matrices=False).Vh[:2]
    return np.asarray(unit_rows(sketches, kind) @ projection @ plane.T)
