"""Fitting a kernel head, together with its predictions for each fold that it might have left out."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from fakesift.domain.classes import Label
from fakesift.learning.examples import NO_FOLD, Examples
from fakesift.models.head import KernelHead, Standardiser
from fakesift.models.quantised import Quantised

GAMMA = 0.6
LINEAR_SHARE = 0.4
# Each collection may have an offset of its own, dropped after the fit. What all its files share then teaches less
# than what parts its real files from its fakes.
COLLECTION_VARIANCE = 0.003
MAX_ROWS_PER_FIT = 9000  # A fit takes the cube of this in time, so more rows are shared among several fits.
_MIN_FILES_FOR_A_MEAN = 30
_MAX_IGNORED_DIRECTIONS = 32
_DIRECTION_LEVELS, _POINT_LEVELS = 31, 15
_DEAF = 1e9


@dataclass(frozen=True)
class HeadSettings:
    directions: int
    ridge: float
    blind_to_real_collections: bool = False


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


def fit_head(
    vectors: NDArray[np.float16], examples: Examples, settings: HeadSettings
) -> tuple[KernelHead, NDArray[np.float64]]:
    """The head, and each row's outputs from fits without its fold: (rows, classes of fake)."""
    taught = np.flatnonzero(examples.weights)
    parts = _dealt(taught, examples.files)
    sample = vectors[parts[0]].astype(np.float32)
    deviation = sample.std(axis=0)
    standardise = Standardiser(sample.mean(axis=0), np.maximum(deviation, 0.01 * deviation.mean() + 1e-6))
    main = randomized_svd(standardise(sample), min(settings.directions, *sample.shape), n_iter=2, random_state=0)[2]
    directions = Quantised.of(main.T, _DIRECTION_LEVELS)
    basis = torch.from_numpy(directions.values)

    rest = torch.from_numpy(standardise(vectors))
    along, squared_lengths = rest @ basis, rest.square().sum(1)
    everything = _Points(along, rest.addmm_(along, basis.T, alpha=-1), squared_lengths)

    def ignored_by(rows: NDArray[np.intp]) -> Tensor:
        return _between_reals(everything, examples, rows if settings.blind_to_real_collections else rows[:0])

    folds = sorted(set(examples.folds.tolist()) - {NO_FOLD})
    # Found afresh for each fold: a collection whose own mean was used would look far more real than it should.
    ignored_without = {fold: ignored_by(taught[examples.folds[taught] != fold]) for fold in folds}
    ignored = ignored_by(taught)
    all_targets = _targets(examples)
    held_out = torch.zeros(all_targets.shape)
    # Fit on the points as they will be stored: the weights are large and cancel, so later rounding would show.
    stored = Quantised.of(along[np.concatenate(parts)].numpy(), _POINT_LEVELS)
    point_weights, linear, bias = [], [], []
    for part, rounded in zip(parts, torch.from_numpy(stored.values).split([len(part) for part in parts]), strict=True):
        points, members = everything[part].moved_to(rounded), examples.take(part)
        targets, shared = all_targets[part] / len(parts), _shared_covariance(points, members)
        noise = torch.from_numpy(settings.ridge / members.weights).float()
        for fold in folds:
            kept = torch.from_numpy(members.folds != fold)
            # Rows that are left out get so much noise that they say nothing, which spares copying the rest.
            fit = _solve(points.ignoring(ignored_without[fold]), shared, targets * kept[:, None], noise + _DEAF * ~kept)
            for rows in _in_parts(np.flatnonzero(examples.folds == fold)):
                held_out[rows] += fit(everything[rows].ignoring(ignored_without[fold]))
        fit = _solve(points.ignoring(ignored), shared, targets, noise)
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


def _targets(examples: Examples) -> Tensor:
    """(rows, classes of fake): +1 for a row's own class, else -1.

    But a generated face is neither for nor against a deepfake, since the newer swappers draw the face that they paste.
    """
    labels, classes = examples.labels[:, None], np.array(examples.fake_labels)
    neutral = (labels == Label.AI_GENERATED) & (classes == Label.DEEPFAKE)
    return torch.from_numpy(np.select([labels == classes, neutral], [1, 0], -1)).float()


def _dealt(rows: NDArray[np.intp], files: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Share rows among the fits like cards, so that each gets as many different files as it can."""
    fits = -(-len(rows) // MAX_ROWS_PER_FIT)
    by_file = rows[np.argsort(files[rows], kind="stable")]
    return [by_file[first::fits] for first in range(fits)]


def _in_parts(rows: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    return np.array_split(rows, -(-len(rows) // MAX_ROWS_PER_FIT))


def _between_reals(points: _Points, examples: Examples, rows: NDArray[np.intp]) -> Tensor:
    """The directions in which collections of real files differ, as orthonormal columns: subject, camera, polish."""
    rows = rows[examples.labels[rows] == Label.REAL]
    members = (rows[examples.collections[rows] == name] for name in np.unique(examples.collections[rows]))
    means = [points.along[one].mean(0) for one in members if len(set(examples.files[one])) >= _MIN_FILES_FOR_A_MEAN]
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


def _solve(points: _Points, shared: Tensor, targets: Tensor, noise: Tensor) -> _Fit:
    covariance = points.gaussian(points).add_(shared)
    # What the kernels fail to capture of a point's likeness to itself, 1 and the bias, counts as that point's noise.
    covariance.diagonal().clamp_(min=2 + COLLECTION_VARIANCE).add_(noise)
    weights = torch.cholesky_solve(targets, torch.linalg.cholesky(covariance))
    return _Fit(points, weights, LINEAR_SHARE * points.rest.T @ weights)
