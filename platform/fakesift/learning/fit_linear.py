"""Fitting a linear head, together with its predictions for each fold that it might have left out."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.svm import LinearSVC

from fakesift.domain.classes import Label
from fakesift.learning.examples import NO_FOLD, Examples
from fakesift.models.linear import LinearHead


@dataclass(frozen=True)
class LinearSettings:
    """It reads only the numbers in `span`. `penalty` is ridge regression's, or an SVM's 1 / 2C."""

    penalty: float
    span: tuple[int, int | None] = (0, None)
    svm: bool = False


def fit_linear(
    vectors: NDArray[np.float16], examples: Examples, settings: LinearSettings
) -> tuple[LinearHead, NDArray[np.float64]]:
    """For one class of fake. Numbers are first scaled so that a row has about unit length."""
    used, taught = slice(*settings.span), examples.weights > 0
    rows = vectors[taught, used].astype(np.float32)
    mean, deviation = np.average(rows, 0, examples.weights[taught].astype(np.float32)), rows.std(axis=0)
    scale = (deviation + 0.01 * deviation.mean() + 1e-6) * len(mean) ** 0.5
    members = examples.take(taught)
    solve = (_Svm if settings.svm else _Ridge)((rows - mean) / scale, members, settings.penalty)

    def head_without(fold: int | None) -> LinearHead:
        slopes, bias = solve(members.folds == fold)
        weights = np.zeros((vectors.shape[1], 1), np.float32)
        weights[used, 0] = slopes / scale
        return LinearHead(weights, np.array([bias - (mean * slopes / scale).sum()], np.float32))

    held_out = np.zeros((len(vectors), 1))
    for fold in set(examples.folds.tolist()) - {NO_FOLD}:
        held_out[examples.folds == fold] = head_without(fold)(vectors[examples.folds == fold])
    return head_without(None), held_out


class _Ridge:
    """With no bias, or the share of fakes in a fold would shift its own predictions the wrong way."""

    def __init__(self, rows: NDArray[np.float32], examples: Examples, penalty: float) -> None:
        sides = np.where(examples.labels == Label.REAL, -1, 1)
        columns = np.column_stack([rows, sides]) * np.sqrt(examples.weights)[:, None]
        self._columns, self._penalty = torch.from_numpy(columns), penalty
        self._products = self._columns.T @ self._columns

    def __call__(self, left_out: NDArray[np.bool_]) -> tuple[NDArray[np.float64], float]:
        columns = self._columns[torch.from_numpy(left_out)]
        products = self._products - columns.T @ columns
        products.diagonal().add_(self._penalty)
        found = torch.cholesky_solve(products[:-1, -1:], torch.linalg.cholesky(products[:-1, :-1]))[:, 0].numpy()
        return found, 0.0


class _Svm:
    def __init__(self, rows: NDArray[np.float32], examples: Examples, penalty: float) -> None:
        self._rows, self._examples, self._penalty = rows, examples, penalty

    def __call__(self, left_out: NDArray[np.bool_]) -> tuple[NDArray[np.float64], float]:
        kept = self._examples.take(~left_out)
        if len(set(kept.labels)) < 2:
            return np.zeros(self._rows.shape[1]), 0.0
        svm = LinearSVC(C=0.5 / self._penalty, dual=True, tol=0.01, max_iter=10_000, random_state=0)
        svm.fit(self._rows[~left_out], kept.labels != Label.REAL, kept.weights)
        return svm.coef_[0], float(svm.intercept_[0])
