"""How alike files are, by their signatures: duplicates, novelty and clusters."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import vq
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd

from fakesift.domain.classes import Modality
from fakesift.domain.limits import LENGTH_SLACK_S, MOST_BITS_APART
from fakesift.media.parts import Kind
from fakesift.models.memory import Memory
from fakesift.models.sketch import Floats, Rows, Sketch, unit_rows

SIGNED_KINDS = (Kind.SCENE, Kind.FACE, Kind.SPEECH)
_SAME_COSINE, _SAME_SPEECH_COSINE, _SAME_FACE_COSINE = 0.95, 0.75, 0.8
_SPEECH_SLACK_S = 0.12  # What encoders pad
_DIRECTIONS = 48


def kinds_in(sketches: Sequence[Sketch]) -> list[Kind]:
    return [kind for kind in SIGNED_KINDS if any(kind in one.signatures for one in sketches)]


def cosines(sketches: Sequence[Sketch]) -> dict[Kind, Rows]:
    """(n, n) for each kind, with zeros for a file that has none."""
    return {kind: (rows := unit_rows(sketches, kind)) @ rows.T for kind in kinds_in(sketches)}


def duplicates(ones: Sequence[Sketch], others: Sequence[Sketch]) -> NDArray[np.bool_]:
    """(ones, others): whether they are one file, perhaps resized or encoded again.

    That moves a signature as far as another scene would, so pictures and video go by their perceptual hashes.
    """
    alike = np.zeros((len(ones), len(others)), bool)
    for modality in Modality:
        first, second = ([row for row, one in enumerate(side) if one.modality is modality] for side in (ones, others))
        if first and second:
            own, other = [ones[row] for row in first], [others[row] for row in second]
            alike[np.ix_(first, second)] = _duplicates_within(modality, own, own if others is ones else other)
    return alike


def _duplicates_within(modality: Modality, ones: Sequence[Sketch], others: Sequence[Sketch]) -> NDArray[np.bool_]:
    cosine = np.zeros((len(ones), len(others)), np.float32)
    for kind in [kind for kind in kinds_in(ones) if kind in kinds_in(others)][:1]:
        rows = unit_rows(ones, kind)
        cosine = rows @ (rows if others is ones else unit_rows(others, kind)).T
    seconds, other_seconds = ([one.numbers.get("duration_s", 0.0) for one in side] for side in (ones, others))
    apart_s = np.abs(np.subtract.outer(seconds, other_seconds))
    if modality is Modality.AUDIO:
        return np.asarray((cosine > _SAME_COSINE) | ((cosine > _SAME_SPEECH_COSINE) & (apart_s <= _SPEECH_SLACK_S)))
    hashes, other_hashes = (np.array([one.perceptual_hash or 0 for one in side], np.uint64) for side in (ones, others))
    near = (np.bitwise_count(hashes[:, None] ^ other_hashes) <= MOST_BITS_APART) & np.outer(
        hashes > 0, other_hashes > 0
    )
    return np.asarray((cosine > _SAME_COSINE) | (near & (apart_s <= LENGTH_SLACK_S)))


def show_other_faces(one: Sketch, others: Sequence[Sketch]) -> NDArray[np.bool_]:
    """Which of its duplicates might not be: a swapped face leaves a perceptual hash as it was."""
    rows = unit_rows([one, *others], Kind.FACE)
    return np.asarray((rows[1:] @ rows[0] < _SAME_FACE_COSINE) & (rows[1:].any(axis=1) | rows[0].any()))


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
    return np.asarray(total / kinds.clip(min=1))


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
