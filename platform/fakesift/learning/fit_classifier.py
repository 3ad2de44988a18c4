"""Fitting every head and detector that the lessons can teach."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fakesift.features.jobs import Extracted
from fakesift.learning.curriculum import COURSES, Course, Curriculum, curriculum_for
from fakesift.learning.examples import Examples
from fakesift.learning.fit_detector import fit_detector
from fakesift.learning.fit_hmm import fit_hmm
from fakesift.learning.plan import Lesson
from fakesift.models.analyses import ANALYSES, Analysis
from fakesift.models.classifier import Classifier, Head, Verdict
from fakesift.models.evidence import Outputs, add_outputs, gather_evidence


@dataclass(frozen=True)
class Fitted:
    """`verdicts` has an entry for each file, from heads and ensembles that were fitted without its fold."""

    classifier: Classifier
    verdicts: list[list[Verdict]]


def fit_classifier(lessons: Sequence[Lesson], results: Sequence[Extracted], folds: NDArray[np.intp]) -> Fitted:
    """`folds` is by file."""
    heads: list[Head] = []
    outputs: dict[int, Outputs] = defaultdict(dict)  # By lesson
    for course in COURSES:
        if curriculum := curriculum_for(course, lessons, results, folds):
            numbers, starts = np.unique(curriculum.lessons, return_index=True)
            for head, held_out in _fit_heads(course, curriculum):
                heads.append(head)
                for number, rows in zip(numbers.tolist(), np.split(held_out, starts[1:]), strict=True):
                    if lessons[number].modality in course.judge:
                        add_outputs(outputs[number], head.extractor, dict(zip(head.labels, rows.T, strict=True)))

    judged = [number for number, lesson in enumerate(lessons) if lesson.is_judged]
    cases = [lessons[number] for number in judged]
    labels, collections = np.array([str(case.label) for case in cases]), np.array([case.collection for case in cases])
    case_folds = folds[[case.file or 0 for case in cases]]
    detectors = []
    verdicts: list[list[Verdict]] = [[] for _ in cases]
    for analysis in ANALYSES:
        asked = ((row, number) for row, number in enumerate(judged) if _is_asked(analysis, lessons[number]))
        gathered = ((row, gather_evidence(analysis, results[number].tables, outputs[number])) for row, number in asked)
        teaching = np.array([_teaches(analysis, case) for case in cases], float)
        teachers = Examples(labels, collections, np.arange(len(cases)), case_folds, teaching)
        if fitted := fit_detector(analysis, {row: evidence for row, evidence in gathered if evidence}, teachers):
            detectors.append(fitted[0])
            for row, verdict in fitted[1].items():
                verdicts[row].append(verdict)
    of_files = [own for own, case in zip(verdicts, cases, strict=True) if case.stands_for_file]
    return Fitted(Classifier(tuple(heads), tuple(detectors)), of_files)


def _is_asked(analysis: Analysis, lesson: Lesson) -> bool:
    return lesson.modality in analysis.modalities and (not lesson.is_forgery or lesson.edit in analysis.edits)


def _teaches(analysis: Analysis, lesson: Lesson) -> bool:
    return lesson.modality is analysis.modalities[0] and lesson.edit in (None, *analysis.edits)


def _fit_heads(course: Course, curriculum: Curriculum) -> Iterator[tuple[Head, NDArray[np.float64]]]:
    table, examples = curriculum.table, curriculum.examples
    fitted = {
        **{name: course.fit(one, examples) for name, one in table.vectors.items() if course.only in (None, name)},
        **{name: fit_hmm(one, examples) for name, one in table.sequences.items()},
    }
    for name, one in fitted.items():
        if one:
            yield Head(name, course.judge, examples.fake_labels, one[0]), one[1]
