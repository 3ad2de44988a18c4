"""What a set of labelled files could teach by itself. The heads that are fitted here are thrown away."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from fakesift.domain.classes import Modality
from fakesift.features.jobs import Extracted, Job
from fakesift.learning.curriculum import COURSES, Course, Curriculum, curriculum_for
from fakesift.learning.folds import group_folds
from fakesift.learning.labels import LabelledFile
from fakesift.learning.metrics import Estimate, Outcomes, measure
from fakesift.learning.plan import Lesson

_SHARES_OF_GROUPS = (1 / 8, 1 / 4, 1 / 2, 1)


@dataclass(frozen=True)
class LearningPoint:
    files: int
    auc: float


@dataclass(frozen=True)
class CrossValidation:
    """A fold that holds only one side has no AUC."""

    auc: Estimate | None
    fold_aucs: list[float | None]
    learning_curve: list[LearningPoint]


def cross_validate(
    files: Sequence[LabelledFile], results: Sequence[Extracted], outcomes: Outcomes
) -> CrossValidation | None:
    folds = group_folds(outcomes.labels, outcomes.groups)
    if folds is None:
        return None
    lessons = [
        Lesson(Job(file.path), file.label, Modality(modality), file.collection, number)
        for number, (file, modality) in enumerate(zip(files, outcomes.modalities, strict=True))
    ]
    curricula = {course: one for course in COURSES if (one := curriculum_for(course, lessons, results, folds))}
    order = np.random.default_rng(0)
    shuffled = [
        order.permutation(np.unique(outcomes.groups[outcomes.labels == label])) for label in np.unique(outcomes.labels)
    ]
    curve = []
    for share in _SHARES_OF_GROUPS:
        taught = np.isin(
            outcomes.groups, np.concatenate([groups[: max(2, round(share * len(groups)))] for groups in shuffled])
        )
        scores = _held_out_scores(curricula, taught)
        count = round(float(np.mean([(taught & (folds != fold)).sum() for fold in set(folds)])))
        curve.append(LearningPoint(count, float(roc_auc_score(outcomes.fake, scores))))
    return CrossValidation(
        measure(replace(outcomes, scores=scores), flag_budget=0).auc,
        [_auc(outcomes.fake[folds == fold], scores[folds == fold]) for fold in np.unique(folds)],
        list({point.files: point for point in curve}.values()),
    )


def _held_out_scores(curricula: Mapping[Course, Curriculum], taught: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each file, the highest over the kinds of its parts' mean output from the leading head."""
    scores = np.full(len(taught), np.nan)
    for course, curriculum in curricula.items():
        # The other files stay in, at no weight, so that every point of the curve is measured on the same files.
        files = curriculum.examples.files
        examples = replace(curriculum.examples, weights=curriculum.examples.weights * taught[files])
        if curriculum.table.vectors and examples.fake_labels:
            outputs = course.fit(next(iter(curriculum.table.vectors.values())), examples)[1].max(axis=1)
            judged = np.isin(curriculum.modalities, course.judge)
            counts = np.bincount(files, judged, len(taught))
            scores = np.fmax(
                scores, np.bincount(files, outputs * judged, len(taught)) / np.where(counts, counts, np.nan)
            )
    return np.where(np.isnan(scores), 0.0, scores)


def _auc(fake: NDArray[np.bool_], scores: NDArray[np.float64]) -> float | None:
    return float(roc_auc_score(fake, scores)) if fake.any() and not fake.all() else None
