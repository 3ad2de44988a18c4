"""Kernel ridge regression on an extractor's vectors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fakesift.models.quantised import Quantised

_MOST_DEVIATIONS = 5
_ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Standardiser:
    mean: NDArray[np.float32]
    deviation: NDArray[np.float32]

    def __call__(self, vectors: NDArray[np.float16 | np.float32]) -> NDArray[np.float32]:
        """Rows of about unit length, in which no one number can outweigh the rest."""
        scaled = ((vectors - self.mean) / self.deviation).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        return np.asarray(scaled / len(self.mean) ** 0.5, np.float32)


@dataclass(frozen=True)
class KernelHead:
    """A Gaussian kernel along the main directions of the training vectors, and a linear one along all others.

    That scores like a Gaussian kernel on whole vectors, at a fraction of its size. It is blind to q directions that
    only tell one kind of real file from another. With d numbers in a vector, k directions, m training points and
    c classes of fake, `directions` is (d, k), `points` (m, k), `ignored` (k, q), `point_weights` (m, c),
    `linear` (d, c) and `bias` (c,).
    """

    standardise: Standardiser
    directions: Quantised
    points: Quantised
    ignored: NDArray[np.float32]
    point_weights: NDArray[np.float32]
    linear: NDArray[np.float32]
    bias: NDArray[np.float32]
    gamma: NDArray[np.float32]

    def __call__(self, vectors: NDArray[np.float16]) -> NDArray[np.float64]:
        """(rows, d) in, (rows, c) out: near +1 for that class of fake, and near -1 otherwise."""
        starts = range(0, len(vectors), _ROWS_AT_ONCE)
        return np.concatenate([self._outputs(vectors[start : start + _ROWS_AT_ONCE]) for start in starts])

    def _outputs(self, vectors: NDArray[np.float16]) -> NDArray[np.float64]:
        # einsum stays on one thread and gives a row the same sum in any batch. BLAS does neither.
        rows = self.standardise(vectors)
        along = np.einsum("nd,dk->nk", rows, self.directions.values)
        shares = np.einsum("nk,kq->nq", along, self.ignored)
        if shares.size:  # einsum's sum of nothing is 0 times stray memory, which may be NaN.
            along -= np.einsum("nq,kq->nk", shares, self.ignored)
        # The points' own squared lengths are folded into their weights.
        squared_lengths = np.square(rows).sum(axis=1) - np.square(shares).sum(axis=1)
        overlaps = np.einsum("nk,mk->nm", along, self.points.values)
        kernel = np.exp(self.gamma * (2 * overlaps - squared_lengths[:, None]), dtype=np.float64)
        outputs = np.einsum("nm,mc->nc", kernel, self.point_weights) + np.einsum("nd,dc->nc", rows, self.linear)
        return np.asarray(outputs + self.bias)
