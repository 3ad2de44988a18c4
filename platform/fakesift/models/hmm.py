"""A hidden Markov model for each class, which scores an extractor's sequences."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class HmmHead:
    """The real class comes first, then each class of fake.

    With c classes, s states and n numbers a step, `starts` is (c, s), `transitions` (c, s, s), and `means` and
    `variances` (c, s, n).
    """

    starts: Floats
    transitions: Floats
    means: Floats
    variances: Floats

    def __call__(self, sequences: Sequence[NDArray[np.float16]]) -> Floats:
        """(rows, classes of fake): how much likelier a step is under that class than under real, as a logarithm."""
        fits = np.array([[model.score(one.astype(float)) / len(one) for model in self._models] for one in sequences])
        # The ratio's tails are long, and say how odd a clip is more than which class it is in.
        return np.asarray(np.arcsinh(fits[:, 1:] - fits[:, :1]))

    @cached_property
    def _models(self) -> list[Any]:
        from hmmlearn.hmm import GaussianHMM

        models = []
        for starts, transitions, means, variances in zip(
            self.starts, self.transitions, self.means, self.variances, strict=True
        ):
            model = GaussianHMM(len(starts), "diag")
            model.startprob_, model.transmat_, model.means_, model.covars_ = starts, transitions, means, variances
            models.append(model)
        return models
