"""Fitting a kernel head, together with its predictions for each fold that it might have left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from fakesift.domain.classes import Label
from fakesift.learning.examples import NO_FOLD, Examples
from fakesift.models.head import KernelHead, Standardiser
from fakesift.models.quantised import Quantised

DIRECTIONS = 768
GAMMA = 0.6
LINEAR_SHARE = 0.4
RIDGE = 0.03
# Each collection may have an offset of its own, dropped after the fit. What all its files share then teaches less
# than what parts its real files from its fakes.
COLLECTION_VARIANCE = 0.003
MAX_FILES_PER_FIT = 8000  # A fit takes the cube of this in time, so more files are shared among several fits.
_MIN_FILES_FOR_A_MEAN = 30
_MAX_IGNORED_DIRECTIONS = 32


@dataclass(frozen=True)
class _Points:
    """Standardised vectors, split into coordinates along the main directions and what is left."""

    along: Tensor
    rest: Tensor
    squared_lengths: Tensor

    def __getitem__(self, rows: NDArray[np.intp]) -> "_Points":
        return _Points(self.along[rows], self.rest[rows], self.squared_lengths[rows])

    def moved_to(self, along: Tensor) -> "_Points":
        return _Points(along, self.rest, self.squared_lengths + along.square().sum(1) - self.along.square().sum(1))

    def ignoring(self, ignored: Tensor) -> "_Points":
        shares = self.along @ ignored
        return _Points(self.along - shares @ ignored.T, self.rest, self.squared_lengths - shares.square().sum(1))

    def gaussian(self, others: "_Points") -> Tensor:
        exponent = (self.along @ others.along.T).mul_(2).sub_(self.squared_lengths[:, None])
        return exponent.sub_(others.squared_lengths).mul_(GAMMA).exp_()


@dataclass(frozen=True)
class _Fit:
    """Its points have had the ignored directions taken out, as queries must."""

    points: _Points
    weights: Tensor
    linear: Tensor

    def __call__(self, queries: _Points) -> Tensor:
        return queries.gaussian(self.points).add_(1) @ self.weights + queries.rest @ self.linear


def fit_head(copies: Sequence[NDArray[np.float16]], examples: Examples) -> tuple[KernelHead, NDArray[np.float64]]:
    """Fit on each copy of the files, (files, d), and average the fits. Files of weight 0 are predicted only.

    Also returns the outputs for the first copy, (files, classes), each from fits without that file's fold.
    """
    taught = np.flatnonzero(examples.weights)
    parts = _in_parts(np.random.default_rng(0).permutation(taught))
    sample = copies[0][parts[0]].astype(np.float32)
    deviation = sample.std(axis=0)
    standardise = Standardiser(sample.mean(axis=0), np.maximum(deviation, 0.01 * deviation.mean() + 1e-6))
    main = randomized_svd(standardise(sample), min(DIRECTIONS, *sample.shape), n_iter=2, random_state=0)[2]
    directions = Quantised.of(main.T)
    basis = torch.from_numpy(directions.values)

    def split(vectors: NDArray[np.float16]) -> _Points:
        rows = torch.from_numpy(standardise(vectors))
        along = rows @ basis
        return _Points(along, rows - along @ basis.T, rows.square().sum(1))

    first, fits = split(copies[0]), len(copies) * len(parts)
    folds = sorted(set(examples.folds.tolist()) - {NO_FOLD})
    # Found afresh for each fold: a collection whose own mean was used would look far more real than it should.
    ignored_without = {fold: _between_reals(first, examples, taught[examples.folds[taught] != fold]) for fold in folds}
    ignored = _between_reals(first, examples, taught)
    held_out = torch.zeros(examples.targets.shape)
    # Fit on the points as they will be stored: the weights are large and cancel, so later rounding would show.
    stored = Quantised.of(torch.cat([split(vectors[part]).along for vectors, part in product(copies, parts)]).numpy())
    rounded = torch.from_numpy(stored.values).split([len(part) for part in parts] * len(copies))
    point_weights, linear, bias = [], [], []
    for (vectors, part), along in zip(product(copies, parts), rounded, strict=True):
        points, members = split(vectors[part]).moved_to(along), examples.take(part)
        targets, shared = torch.from_numpy(examples.targets[part]) / fits, _shared_covariance(points, members)
        for fold in folds:
            kept = np.flatnonzero(members.folds != fold)
            fit = _solve(
                points[kept].ignoring(ignored_without[fold]),
                shared[kept][:, kept],
                targets[kept],
                members.weights[kept],
            )
            for rows in _in_parts(np.flatnonzero(examples.folds == fold)):
                held_out[rows] += fit(first[rows].ignoring(ignored_without[fold]))
        fit = _solve(points.ignoring(ignored), shared, targets, members.weights)
        point_weights.append(fit.weights * torch.exp(-GAMMA * fit.points.squared_lengths)[:, None])
        linear.append(fit.linear - basis @ (basis.T @ fit.linear))  # The head applies it to whole vectors.
        bias.append(fit.weights.sum(0))

    head = KernelHead(
        standardise=standardise,
        directions=directions,
        points=stored,
        ignored=ignored.contiguous().numpy(),
        point_weights=torch.cat(point_weights).numpy(),
        linear=torch.stack(linear).sum(0).numpy(),
        bias=torch.stack(bias).sum(0).numpy(),
        gamma=np.array([GAMMA], np.float32),
    )
    return head, held_out.double().numpy()


def _in_parts(rows: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    return np.array_split(rows, -(-len(rows) // MAX_FILES_PER_FIT))


def _between_reals(points: _Points, examples: Examples, rows: NDArray[np.intp]) -> Tensor:
    """The directions in which collections of real files differ, as orthonormal columns: subject, camera, polish."""
    rows = rows[examples.labels[rows] == Label.REAL]
    members = (rows[examples.collections[rows] == name] for name in np.unique(examples.collections[rows]))
    means = [points.along[one].mean(0) for one in members if len(one) >= _MIN_FILES_FOR_A_MEAN]
    if len(means) < 2:
        return points.along.new_zeros(points.along.shape[1], 0)
    spread = torch.stack(means) - torch.stack(means).mean(0)
    found: Tensor = torch.linalg.svd(spread, full_matrices=False).Vh
    return found[: min(len(means) - 1, _MAX_IGNORED_DIRECTIONS)].T


def _shared_covariance(points: _Points, examples: Examples) -> Tensor:
    """The terms that are the same for every fold: the linear kernel, the collections' offsets and the bias."""
    collections = torch.from_numpy(np.unique(examples.collections, return_inverse=True)[1])
    linear = (points.rest @ points.rest.T).mul_(LINEAR_SHARE)
    return linear.add_(collections[:, None] == collections, alpha=COLLECTION_VARIANCE).add_(1)


def _solve(points: _Points, shared: Tensor, targets: Tensor, importance: NDArray[np.float64]) -> _Fit:
    covariance = points.gaussian(points).add_(shared)
    # What the kernels fail to capture of a point's likeness to itself, 1 and the bias, counts as that point's noise.
    covariance.diagonal().clamp_(min=2 + COLLECTION_VARIANCE).add_(torch.from_numpy(RIDGE / importance))
    weights = torch.cholesky_solve(targets, torch.linalg.cholesky(covariance))
    return _Fit(points, weights, LINEAR_SHARE * points.rest.T @ weights)
