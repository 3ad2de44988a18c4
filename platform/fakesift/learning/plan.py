"""Which copies of which files training looks at, and which files it makes for itself."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fakesift.domain.classes import Label, Modality
from fakesift.features.jobs import Job
from fakesift.learning.augment import Augmentation, SelfBlend
from fakesift.learning.graphics import draw_graphic
from fakesift.learning.labels import LabelledFile
from fakesift.learning.settings import TrainingSettings
from fakesift.learning.voices import MOST_UTTERANCES, utterances
from fakesift.media.parts import Kind

FILES_PER_MADE_FILE = 20
MAX_GRAPHICS = 400
EDIT_ONE_IN = 6  # Of the pictures' copies after the first. More edits cost accuracy and spare no more real files.
ONE_COPY_FROM_FILES = 800  # A collection with so many of a class has variety enough.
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

    @property
    def is_self_blend(self) -> bool:
        return isinstance(self.job.view, SelfBlend)

    @property
    def stands_for_file(self) -> bool:
        """Whether this is the copy on which the file is judged when it is held out."""
        return self.file is not None and self.copy == 0 and not self.is_self_blend


def at_most(files: Sequence[LabelledFile], most: int | None) -> list[LabelledFile]:
    """Up to so many files of each class in each collection, the same ones in whatever order they are listed."""
    members = defaultdict(list)
    for file in sorted(files, key=lambda file: hashlib.sha256(bytes(file.path)[-16:]).digest()):
        members[file.collection, file.label].append(file)
    kept = {file for some in members.values() for file in some[:most]}
    return [file for file in files if file in kept]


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
            job = Job(file.path, _view(number, copy, modality), (Kind.FACE,) if bare_face else tuple(Kind))
            yield Lesson(job, file.label, modality, file.collection, number, copy, teaches)
        if has_deepfakes and (file.label, modality) == (Label.REAL, Modality.IMAGE):
            yield Lesson(Job(file.path, SelfBlend(0), (Kind.FACE,)), Label.DEEPFAKE, modality, file.collection, number)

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


def _view(number: int, copy: int, modality: Modality) -> Augmentation:
    return Augmentation(copy, copy > 0 and (modality is Modality.AUDIO or (number + copy) % EDIT_ONE_IN == 0))
