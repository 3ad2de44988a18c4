"""Which parts of which files teach the heads of one kind, and how much each counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fakesift.domain.classes import FAKE_LABELS, Label, Modality
from fakesift.features.jobs import Extracted
from fakesift.features.table import FeatureTable
from fakesift.features.vit import LATE_OVERVIEW, VitBlocks
from fakesift.learning.examples import NO_FOLD, Examples, balanced_weights
from fakesift.learning.fit_head import HeadSettings, fit_head
from fakesift.learning.fit_linear import LinearSettings, fit_linear
from fakesift.learning.plan import Lesson
from fakesift.media.parts import Kind
from fakesift.models.analyses import ANALYSES
from fakesift.models.head import KernelHead
from fakesift.models.linear import LinearHead

MOST_PARTS_A_COPY = 3  # More are too alike to be worth their place in the head.


@dataclass(frozen=True)
class Course:
    """The heads for one kind of part in files of the modalities that they `judge`. Sequences need no `settings`.

    Every extractor of that kind gets one, unless the course is `only` for one.
    """

    kind: Kind
    judge: tuple[Modality, ...]
    settings: HeadSettings | LinearSettings | None = None
    labels: tuple[Label, ...] = FAKE_LABELS
    only: str | None = None

    def fit(
        self, vectors: NDArray[np.float16], examples: Examples
    ) -> tuple[KernelHead | LinearHead, NDArray[np.float64]]:
        """The head, and each row's outputs from fits without its fold."""
        if isinstance(self.settings, HeadSettings):
            return fit_head(vectors, examples, self.settings)
        assert self.settings
        return fit_linear(vectors, examples, self.settings)


_IMAGE, _VIDEO, _AUDIO = (Modality.IMAGE,), (Modality.VIDEO,), (Modality.AUDIO,)
_GENERATED = (Label.AI_GENERATED,)
FUSION_SVM = LinearSettings(0.5, svm=True)
COURSES = (
    Course(Kind.SCENE, _IMAGE, HeadSettings(768, 0.03, blind_to_real_collections=True), _GENERATED),
    # Blindness to what parts real collections helps with pictures, and harms with video.
    Course(Kind.SCENE, _VIDEO, HeadSettings(768, 0.03), _GENERATED),
    Course(Kind.SCENE, _VIDEO, LinearSettings(5, LATE_OVERVIEW), _GENERATED, VitBlocks.current.name),
    # A pasted thing is out of place, which the last blocks of the overview show. More freedom learns our own forgeries.
    Course(Kind.SCENE, _IMAGE, LinearSettings(20, LATE_OVERVIEW), (Label.CLONED,), VitBlocks.current.name),
    Course(Kind.DETAIL, _IMAGE + _VIDEO, FUSION_SVM),
    Course(Kind.FACE, _IMAGE + _VIDEO, HeadSettings(256, 0.2)),
    Course(Kind.MOTION, _VIDEO),
    Course(Kind.SPEECH, _AUDIO + _VIDEO, HeadSettings(192, 0.2)),
)


@dataclass(frozen=True)
class Curriculum:
    """One row a part. `lessons` numbers the lesson that each came from, in rising order."""

    table: FeatureTable
    examples: Examples
    modalities: NDArray[np.str_]
    lessons: NDArray[np.intp]


def fakes_taught(kind: Kind, modality: Modality) -> set[Label]:
    """A video's label says nothing of its soundtrack, and a face swap leaves the scene round it real."""
    asking = (one for one in ANALYSES if kind in (one.kind, one.beside) and one.modalities[0] is modality)
    return {label for one in asking for label in one.labels}


def curriculum_for(
    course: Course, lessons: Sequence[Lesson], results: Sequence[Extracted], folds: NDArray[np.intp]
) -> Curriculum | None:
    """`folds` is by file. None unless the parts teach both real and some fake."""
    if not any(lesson.modality in course.judge for lesson in lessons):
        return None
    tables, numbers, taught = [], [], []
    for number, (lesson, extracted) in enumerate(zip(lessons, results, strict=True)):
        if table := extracted.tables.get(course.kind):
            fakes = fakes_taught(course.kind, lesson.modality) & set(course.labels)
            chosen = np.zeros(len(table), bool)
            if lesson.teaches and fakes and lesson.label in (Label.REAL, *fakes):
                chosen[np.linspace(0, len(table) - 1, MOST_PARTS_A_COPY).round().astype(int)] = True
            rows = np.flatnonzero(chosen | lesson.stands_for_file | (lesson.is_forgery and Label.CLONED in fakes))
            tables.append(table if len(rows) == len(table) else table.take(rows))
            numbers += [number] * len(rows)
            taught += chosen[rows].tolist()

    members, used = [lessons[number] for number in numbers], np.array(taught, bool)
    labels = np.array([str(one.label) for one in members], str)
    if Label.REAL not in labels[used] or len(set(labels[used])) < 2:
        return None
    collections = np.array([one.collection for one in members])
    modalities = np.array([str(one.modality) for one in members])
    files = np.array(
        [-1 - number if one.file is None else one.file for number, one in zip(numbers, members, strict=True)]
    )
    # Self-blends count as a class of their own, or their many collections would drown the true deepfakes.
    classes = np.where([one.is_self_blend for one in members], "self-blended", labels)
    weights = np.zeros(len(members))
    weights[used] = balanced_weights(classes[used], np.char.add(collections, modalities)[used], files[used])
    examples = Examples(labels, collections, files, np.where(files < 0, NO_FOLD, folds[files.clip(0)]), weights)
    return Curriculum(FeatureTable.joined(tables), examples, modalities, np.array(numbers))
