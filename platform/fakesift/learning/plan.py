"""Which copies of which files training looks at, and which files it makes for itself."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from fakesift.domain.classes import Edit, Label, Modality
from fakesift.features.jobs import Job
from fakesift.learning.augment import Augmentation, SelfBlend
from fakesift.learning.forgery import Forgery
from fakesift.learning.graphics import draw_graphic
from fakesift.learning.labels import LabelledFile
from fakesift.learning.settings import TrainingSettings
from fakesift.learning.style_transfer import Restyled
from fakesift.learning.voices import MOST_UTTERANCES, utterances
from fakesift.learning.workshop import hash_of, is_held_back, spread
from fakesift.media.parts import Kind

FILES_PER_MADE_FILE = 20
MAX_GRAPHICS = 400
EDIT_ONE_IN = 6  # Of the pictures' copies after the first. More edits cost accuracy and spare no more real files.
ONE_COPY_FROM_FILES = 800  # A collection with so many of a class has variety enough.
RESTYLE_ONE_IN, MOST_STYLES = 4, 200
MOST_FORGED = {Modality.IMAGE: 800, Modality.VIDEO: 100}
GRAPHICS, VOICES = "drawn graphics", "synthetic voices"


@dataclass(frozen=True)
class Lesson:
    """A job, and what its parts teach. `file` numbers the labelled file that it comes from, if any."""

    job: Job
    label: Label
    modality: Modality
    collection: str
    file: int | None = None
    copy: int = 0
    teaches: bool = True
    edit: Edit | None = None

    @property
    def is_self_blend(self) -> bool:
        return isinstance(self.job.view, SelfBlend)

    @property
    def is_forgery(self) -> bool:
        return isinstance(self.job.view, Forgery)

    @property
    def is_judged(self) -> bool:
        """Whether the ensembles learn from what the heads say of it when it is held out."""
        return self.stands_for_file or self.is_forgery

    @property
    def stands_for_file(self) -> bool:
        """Whether this is the copy on which the file is judged when it is held out."""
        return self.file is not None and self.copy == 0 and not self.is_self_blend and not self.is_forgery


def at_most(modalities: Mapping[LabelledFile, Modality], most: int | None) -> list[LabelledFile]:
    """Up to so many files of each class and modality in each collection, the same ones in any order of listing."""
    members = defaultdict(list)
    for file in sorted(modalities, key=lambda file: hashlib.sha256(bytes(file.path)[-16:]).digest()):
        members[file.collection, file.label, modalities[file]].append(file)
    kept = {file for some in members.values() for file in some[:most]}
    return [file for file in modalities if file in kept]


def plan_lessons(
    files: Sequence[LabelledFile], modalities: Sequence[Modality], settings: TrainingSettings
) -> Iterator[Lesson]:
    copies = settings.views
    sizes = Counter((file.collection, file.label, modality) for file, modality in zip(files, modalities, strict=True))
    taught = {(label, modality) for _, label, modality in sizes}
    has_deepfakes = any(label is Label.DEEPFAKE for label, _ in taught)
    for number, (file, modality) in enumerate(zip(files, modalities, strict=True)):
        # One excerpt of a video holds several frames already.
        single = modality is Modality.VIDEO or sizes[file.collection, file.label, modality] >= ONE_COPY_FROM_FILES
        bare_face = (file.label, modality) == (Label.DEEPFAKE, Modality.IMAGE)
        teaches = settings.generated_video_teaches or (file.label, modality) != (Label.AI_GENERATED, Modality.VIDEO)
        for copy in range(1 if single else copies):
            # Nothing learns from edited regions but the ensembles, which see the first copy alone.
            kinds = tuple(kind for kind in Kind if kind is not Kind.TIMELINE and (kind is not Kind.DETAIL or not copy))
            job = Job(file.path, _view(number, copy, modality), (Kind.FACE,) if bare_face else kinds)
            yield Lesson(job, file.label, modality, file.collection, number, copy, teaches, file.edit)
        if has_deepfakes and (file.label, modality) == (Label.REAL, Modality.IMAGE):
            yield Lesson(Job(file.path, SelfBlend(0), (Kind.FACE,)), Label.DEEPFAKE, modality, file.collection, number)

    if settings.style_transfer:
        yield from _restyled(files, modalities, copies)
    if seeks_edits(files, modalities):
        yield from _forgeries(files, modalities)
    counts = Counter(modalities)
    for seed in range(min(MAX_GRAPHICS, counts[Modality.IMAGE] // FILES_PER_MADE_FILE)):
        graphic = draw_graphic(seed)
        for copy in range(copies):
            job = Job(graphic, _view(seed, copy, Modality.IMAGE), (Kind.SCENE,))
            yield Lesson(job, Label.REAL, Modality.IMAGE, GRAPHICS, copy=copy)
    if (Label.AI_GENERATED, Modality.AUDIO) in taught:
        for path in utterances(min(MOST_UTTERANCES, counts[Modality.AUDIO] // FILES_PER_MADE_FILE)):
            for copy in range(copies):
                yield Lesson(
                    Job(path, Augmentation(copy, copy > 0)), Label.AI_GENERATED, Modality.AUDIO, VOICES, copy=copy
                )


def seeks_edits(files: Sequence[LabelledFile], modalities: Sequence[Modality]) -> bool:
    return any(
        file.label is Label.CLONED and own is not Modality.AUDIO for file, own in zip(files, modalities, strict=True)
    )


def _restyled(files: Sequence[LabelledFile], modalities: Sequence[Modality], copy: int) -> Iterator[Lesson]:
    """One more copy of some pictures of every class. Styles come from real ones, so none lends a fake's traces."""
    pictures = {file: number for number, file in enumerate(files) if modalities[number] is Modality.IMAGE}
    styles = spread([file for file in pictures if file.label is Label.REAL], MOST_STYLES)
    for label in Label:
        own = [file for file in pictures if file.label is label]
        for file, style in zip(spread(own, len(own) // RESTYLE_ONE_IN), cycle(styles[::-1])):
            kinds = (Kind.FACE,) if label is Label.DEEPFAKE else (Kind.SCENE, Kind.FACE)
            job = Job(file.path, Restyled(style.path, hash_of(style)), kinds)
            yield Lesson(job, label, Modality.IMAGE, file.collection, pictures[file], copy, edit=file.edit)


def _forgeries(files: Sequence[LabelledFile], modalities: Sequence[Modality]) -> Iterator[Lesson]:
    numbers = {file: number for number, file in enumerate(files)}
    for modality, most in MOST_FORGED.items():
        reals = [file for file in files if (file.label, modalities[numbers[file]]) == (Label.REAL, modality)]
        chosen = spread([file for file in reals if is_held_back(file)], most)
        for turn, file in enumerate(chosen):
            donor = chosen[turn - 1]
            # Splices teach a head as well, so every picture gives one.
            for edit in (
                Edit if modality is Modality.VIDEO else (Edit.SPLICE, (Edit.COPY_MOVE, Edit.INPAINTING)[turn % 2])
            ):
                whole = modality is Modality.IMAGE and edit is not Edit.COPY_MOVE
                job = Job(file.path, Forgery(edit, donor.path, hash_of(donor)), (Kind.DETAIL, Kind.SCENE)[: 1 + whole])
                yield Lesson(job, Label.CLONED, modality, f"made {edit}", numbers[file], edit=edit)


def _view(number: int, copy: int, modality: Modality) -> Augmentation:
    return Augmentation(copy, copy > 0 and (modality is Modality.AUDIO or (number + copy) % EDIT_ONE_IN == 0))
