"""How alike files are, by their signatures: duplicates, novelty and clusters."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import vq
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd

from fakesift.domain.classes import Modality
from fakesift.media.parts import Kind
from fakesift.models.memory import Memory
from fakesift.models.sketch import Floats, Rows, Sketch, unit_rows

SIGNED_KINDS = (Kind.SCENE, Kind.FACE, Kind.SPEECH)
DUPLICATE_COSINE = 0.9
_DIRECTIONS = 48


def kinds_in(sketches: Sequence[Sketch]) -> list[Kind]:
    return [kind for kind in SIGNED_KINDS if any(kind in one.signatures for one in sketches)]


def cosines(sketches: Sequence[Sketch]) -> dict[Kind, Rows]:
    """(n, n) for each kind, with zeros for a file that has none."""
    return {kind: (rows := unit_rows(sketches, kind)) @ rows.T for kind in kinds_in(sketches)}


def duplicates(ones: Sequence[Sketch], others: Sequence[Sketch]) -> NDArray[np.bool_]:
    """(ones, others). Every kind that both have must agree, so a swapped face or a dubbed voice makes another file."""
    alike = np.equal.outer(*(np.array([list(Modality).index(one.modality) for one in side]) for side in (ones, others)))
    compared = np.zeros_like(alike)
    for kind in set(kinds_in(ones)) & set(kinds_in(others)):
        first, second = ([row for row, one in enumerate(side) if kind in one.signatures] for side in (ones, others))
        rows = unit_rows([ones[row] for row in first], kind)
        cosine = rows @ (rows if others is ones else unit_rows([others[row] for row in second], kind)).T
        alike[np.ix_(first, second)] &= cosine > DUPLICATE_COSINE
        compared[np.ix_(first, second)] = True
    return np.asarray(alike & compared)


def distances_to(centroids: Sequence[Sketch], sketches: Sequence[Sketch], kind: Kind) -> Floats:
    """Cosine distance to the nearest. All of `sketches` have a signature of this kind."""
    return np.asarray(1 - (unit_rows(sketches, kind) @ unit_rows(centroids, kind).T).max(axis=1), float)


def novelty(memory: Memory, sketches: Sequence[Sketch]) -> Floats:
    """How much further than usual each lies from all that the model was trained on. Above 0 is novel."""
    total, kinds = np.zeros(len(sketches)), np.zeros(len(sketches))
    for kind, usual in memory.usual_distances.items():
        if own := [row for row, one in enumerate(sketches) if kind in one.signatures]:
            total[own] += distances_to(memory.centroids, [sketches[row] for row in own], kind) - usual
            kinds[own] += 1
    return total / kinds.clip(min=1)


def coordinates(likeness: Rows, directions: int = _DIRECTIONS) -> Rows:
    """Points whose products are about `likeness`, along its main directions."""
    vectors, values, _ = randomized_svd(likeness, min(directions, len(likeness)), random_state=0)
    return np.asarray(vectors * np.sqrt(values), np.float32)


def clusters_of(likeness: Rows, count: int) -> NDArray[np.intp]:
    """k-means on the angles. Fewer than `count` if the points are not different enough."""
    points = coordinates(likeness)
    points /= np.linalg.norm(points, axis=1, keepdims=True).clip(min=1e-9)
    distinct = np.unique(points.round(3), axis=0)
    means = KMeans(max(1, min(count, len(distinct))), n_init=1, random_state=0).fit(distinct).cluster_centers_
    return np.asarray(vq(points, means)[0], np.intp)
