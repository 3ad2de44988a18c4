"""A head that is one weighted sum of a vector's numbers: ridge regression, or a linear SVM."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class LinearHead:
    """`weights` is (numbers in a vector, classes of fake), and `bias` has one for each class."""

    weights: NDArray[np.float32]
    bias: NDArray[np.float32]

    def __call__(self, vectors: NDArray[np.float16]) -> NDArray[np.float64]:
        return np.asarray(np.einsum("nd,dc->nc", vectors, self.weights, dtype=np.float64) + self.bias)
