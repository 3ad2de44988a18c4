"""Fitting an HMM for each class, together with its predictions for each fold that it might have left out."""

import logging
from collections.abc import Sequence

import numpy as np
from hmmlearn.hmm import GaussianHMM
from numpy.typing import NDArray

from fakesift.domain.classes import Label
from fakesift.learning.examples import NO_FOLD, Examples
from fakesift.models.hmm import HmmHead

STATES = 3
MIN_SEQUENCES_PER_CLASS = 3
_ROUNDS = 15
_PRIOR_STEPS = 20  # How much evidence a state needs before it moves far from its prior

logging.getLogger("hmmlearn").setLevel(logging.ERROR)  # It warns whenever a prior lowers the likelihood.


def fit_hmm(sequences: Sequence[NDArray[np.float16]], examples: Examples) -> tuple[HmmHead, NDArray[np.float64]] | None:
    """The head and its held-out outputs, (rows, classes), which are NaN where a fold took too much of a class."""
    classes = (Label.REAL, *examples.fake_labels)

    def fit(kept: NDArray[np.bool_]) -> HmmHead | None:
        members = [np.flatnonzero(kept & (examples.labels == label)) for label in classes]
        if len(classes) < 2 or min(map(len, members)) < MIN_SEQUENCES_PER_CLASS:
            return None
        background = _fit_background([sequences[row] for row in np.flatnonzero(kept).tolist()])
        fitted = [_adapted(background, [sequences[row] for row in rows.tolist()]) for rows in members]
        return HmmHead(*(np.array(arrays) for arrays in zip(*fitted, strict=True)))

    taught = examples.weights > 0
    if not (head := fit(taught)):
        return None
    held_out = np.full((len(examples), len(classes) - 1), np.nan)
    for fold in set(examples.folds.tolist()) - {NO_FOLD}:
        out = examples.folds == fold
        if without := fit(taught & ~out):
            held_out[out] = without([sequences[row] for row in np.flatnonzero(out).tolist()])
    return head, held_out


def _fit_background(sequences: Sequence[NDArray[np.float16]]) -> GaussianHMM:
    steps = np.concatenate(sequences, dtype=float)
    model = GaussianHMM(
        STATES,
        "diag",
        startprob_prior=2.0,
        transmat_prior=2.0,
        means_prior=steps.mean(axis=0),
        means_weight=1.0,
        covars_prior=_PRIOR_STEPS * (steps.var(axis=0) + 1e-3),
        covars_weight=_PRIOR_STEPS + 1,
        n_iter=_ROUNDS,
        random_state=0,
    )
    return model.fit(steps, [len(one) for one in sequences])


def _adapted(background: GaussianHMM, sequences: Sequence[NDArray[np.float16]]) -> tuple[NDArray[np.float64], ...]:
    """One step from the model of all classes, as in speaker verification. Fitted afresh, it would learn people."""
    model = GaussianHMM(
        STATES,
        "diag",
        transmat_prior=1 + _PRIOR_STEPS * background.transmat_,
        means_prior=background.means_,
        means_weight=_PRIOR_STEPS,
        n_iter=1,
        params="tm",
        init_params="",
    )
    variances = np.diagonal(background.covars_, axis1=1, axis2=2)
    model.startprob_, model.transmat_ = background.startprob_, background.transmat_
    model.means_, model.covars_ = background.means_, variances
    model.fit(np.concatenate(sequences, dtype=float), [len(one) for one in sequences])
    return model.startprob_, model.transmat_, model.means_, variances
