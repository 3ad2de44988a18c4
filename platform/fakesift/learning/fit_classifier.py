"""Fitting every head and detector that the lessons can teach."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fakesift.domain.classes import Label, Modality
from fakesift.features.jobs import Extracted
from fakesift.learning.curriculum import COURSES, Course, Curriculum, curriculum_for
from fakesift.learning.examples import Examples
from fakesift.learning.fit_detector import fit_detector
from fakesift.learning.fit_head import fit_head
from fakesift.learning.fit_hmm import fit_hmm
from fakesift.learning.plan import Lesson
from fakesift.media.parts import Kind
from fakesift.models.analyses import ANALYSES
from fakesift.models.classifier import Classifier, Head, Verdict
from fakesift.models.evidence import Outputs, gather_evidence
from fakesift.models.head import KernelHead
from fakesift.models.quantised import Quantised
from fakesift.models.replay import ReplaySet

REPLAY_PARTS = 200
_REPLAY_LEVELS = 31


@dataclass(frozen=True)
class Fitted:
    """`verdicts` has an entry for each file, from heads and ensembles that were fitted without its fold."""

    classifier: Classifier
    verdicts: list[list[Verdict]]
    replay: dict[Kind, ReplaySet]


def fit_classifier(lessons: Sequence[Lesson], results: Sequence[Extracted], files: Examples) -> Fitted:
    heads: list[Head] = []
    outputs: dict[int, Outputs] = defaultdict(dict)  # By lesson
    replay = {}
    judged = {lesson.file: number for number, lesson in enumerate(lessons) if lesson.stands_for_file}
    for course in COURSES:
        if curriculum := curriculum_for(course, lessons, results, files.folds):
            fitted_heads = list(_fit_heads(course, curriculum))
            numbers, starts = np.unique(curriculum.lessons, return_index=True)
            for head, held_out in fitted_heads:
                heads.append(head)
                for number, rows in zip(numbers.tolist(), np.split(held_out, starts[1:]), strict=True):
                    if lessons[number].modality in course.judge:
                        outputs[number][head.extractor] = dict(zip(head.labels, rows.T, strict=True))
            if curriculum.table.vectors:
                replay[course.kind] = _replay_set(curriculum, [head for head, _ in fitted_heads])

    detectors = []
    verdicts: list[list[Verdict]] = [[] for _ in range(len(files))]
    modalities = np.array([str(lessons[judged[file]].modality) for file in range(len(files))])
    for analysis in ANALYSES:
        evidence = {}
        for file in np.flatnonzero(np.isin(modalities, analysis.modalities)).tolist():
            table, own = results[judged[file]].tables.get(analysis.kind), outputs[judged[file]]
            if table and any(label in own.get(name, ()) for name in table.vectors for label in analysis.labels):
                evidence[file] = gather_evidence(analysis, results[judged[file]].tables, own)
        teachers = replace(files, weights=files.weights * (modalities == analysis.modalities[0]))
        if fitted := fit_detector(analysis, evidence, teachers):
            detectors.append(fitted[0])
            for file, verdict in fitted[1].items():
                verdicts[file].append(verdict)
    return Fitted(Classifier(tuple(heads), tuple(detectors)), verdicts, replay)


def _fit_heads(course: Course, curriculum: Curriculum) -> Iterator[tuple[Head, NDArray[np.float64]]]:
    table, examples = curriculum.table, curriculum.examples
    fitted = {
        **{name: fit_head(one, examples, course.settings) for name, one in table.vectors.items() if course.settings},
        **{name: fit_hmm(one, examples) for name, one in table.sequences.items()},
    }
    for name, one in fitted.items():
        if one:
            yield Head(name, course.judge, examples.fake_labels, one[0]), one[1]


def _replay_set(curriculum: Curriculum, heads: Sequence[Head]) -> ReplaySet:
    examples = curriculum.examples
    count, chances = (
        min(REPLAY_PARTS, int(np.count_nonzero(examples.weights))),
        examples.weights / examples.weights.sum(),
    )
    rows = np.sort(np.random.default_rng(0).choice(len(examples), count, False, chances))
    kept = curriculum.table.take(rows)
    return ReplaySet(
        tuple(map(Label, examples.labels[rows])),
        tuple(map(Modality, curriculum.modalities[rows])),
        tuple(examples.collections[rows].tolist()),
        {
            head.extractor: Quantised.of(head.model.standardise(kept.vectors[head.extractor]), _REPLAY_LEVELS)
            for head in heads
            if isinstance(head.model, KernelHead)
        },
        kept.numbers,
    )
