"""A base model that has not seen some collections, and the traffic that it has not seen either."""

import csv
import pickle
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fakesift.domain.classes import Label, Modality
from fakesift.features.jobs import Job
from fakesift.features.pipeline import Pipeline
from fakesift.features.slices import Slices
from fakesift.learning.dataset import extract_in_order
from fakesift.learning.labels import LabelledFile, training_files
from fakesift.learning.plan import at_most, plan_lessons
from fakesift.learning.settings import TrainingSettings
from fakesift.learning.train import fit_bundle
from fakesift.models.bundle import load_bundle
from fakesift.models.memory import Memory
from fakesift.models.reporting import report_with_verdicts
from fakesift.models.sketch import Case
from fakesift.models.sketching import sketch_of
from fakesift_services.cli.terminal import progress

NEW = {
    "kurlyto-quiz": Modality.IMAGE,
    "laboratoriet-quiz": Modality.IMAGE,
    "faker-sd3-portraits": Modality.IMAGE,
    "tortoise-examples": Modality.AUDIO,
    "styletts-zs-demo": Modality.AUDIO,
    "sora-preview": Modality.VIDEO,
}
TRAFFIC_ONE_IN = {Modality.IMAGE: 4, Modality.AUDIO: 2, Modality.VIDEO: 2}  # Of the other collections' groups
POOL, MOST_NEW_FAKES, OLD_FAKES, TEST_REALS = 1000, 100, 20, 150


@dataclass(frozen=True)
class World:
    """`unseen` is by collection, and `dev` by task."""

    memory: Memory
    unseen: dict[str, list[Case]]
    dev: dict[str, list[Case]]

    def traffic(self, fake: bool) -> list[Case]:
        others = (case for name, cases in self.unseen.items() if name not in NEW for case in cases)
        return [case for case in others if (case.label is not Label.REAL) == fake]

    def arrival(self, collection: str, seed: int) -> tuple[list[Case], list[Case]]:
        """A pool in which half of the collection's groups arrive, and a test set of the other half.

        Real traffic of its modality fills the pool, and that of the others if there is too little. It also stands in
        for the real files of the test set, where the collection has none.
        """
        chance, modality = np.random.default_rng(seed), NEW[collection]
        arriving, test = halves(self.unseen[collection], chance)
        fakes = [case for case in arriving if case.label is not Label.REAL][:MOST_NEW_FAKES]
        reals = shuffled(self.traffic(fake=False), chance)
        own = [case for case in reals if case.sketch.modality is modality]
        if all(case.label is not Label.REAL for case in test):
            spared = halves(own, chance)[0][: min(TEST_REALS, len(own) // 3)]
            groups = {case.group for case in spared}
            test, own = test + spared, [case for case in own if case.group not in groups]
        old = [case for case in shuffled(self.traffic(fake=True), chance) if case.sketch.modality is modality]
        pool = [*fakes, *(case for case in arriving if case.label is Label.REAL), *old[:OLD_FAKES], *own]
        pool += [case for case in reals if case.sketch.modality is not modality]
        return shuffled(pool[:POOL], chance), test


def shuffled(cases: list[Case], chance: np.random.Generator) -> list[Case]:
    return [cases[row] for row in chance.permutation(len(cases))]


def halves(cases: list[Case], chance: np.random.Generator) -> tuple[list[Case], list[Case]]:
    """By group, with each class about evenly divided."""
    first = set()
    for label in Label:
        groups = sorted({case.group for case in cases if case.label is label} - first)
        others = {case.group for case in cases if list(Label).index(case.label) < list(Label).index(label)}
        first |= set(chance.permutation([group for group in groups if group not in others])[::2].tolist())
    cases = shuffled(cases, chance)
    return [case for case in cases if case.group in first], [case for case in cases if case.group not in first]


def world_of(sheet: Path, kept: Path) -> World:
    """`kept` is a file of this benchmark's own, which spares a second run the training."""
    if not kept.exists():
        kept.write_bytes(pickle.dumps(_make_world(sheet)))
    world: World = pickle.loads(kept.read_bytes())
    return world


def _make_world(sheet: Path) -> World:
    """The heads and ensembles are trained afresh, on one copy of each file. The region networks are the default's."""
    with sheet.open(encoding="utf-8", newline="") as file:
        rows = {sheet.absolute().parent / row["path"]: row for row in csv.DictReader(file)}
    files = at_most({file: Modality(rows[file.path]["modality"]) for file in training_files(sheet)}, 1300)
    modalities = [Modality(rows[file.path]["modality"]) for file in files]
    specs = tuple(spec for spec in load_bundle().extractors if spec != Slices.current)
    settings = TrainingSettings(views=1, generated_video_teaches=False)
    lessons = list(plan_lessons(files, modalities, settings))
    results = extract_in_order(pipeline := Pipeline(specs), [lesson.job for lesson in lessons], progress)

    def group_of(file: LabelledFile) -> str:
        return file.group or file.path.name

    seen = {
        number: None
        for number, (file, modality) in enumerate(zip(files, modalities, strict=True))
        if file.collection not in NEW and zlib.crc32(group_of(file).encode()) % TRAFFIC_ONE_IN[modality]
    }
    numbers = {None: None} | {number: new for new, number in enumerate(seen)}
    taught = [row for row, lesson in enumerate(lessons) if lesson.file in numbers]
    renumbered = [replace(lessons[row], file=numbers[lessons[row].file]) for row in taught]
    own = [files[number] for number in seen], renumbered, [results[row] for row in taught]
    bundle = fit_bundle(*own, specs, None, settings, []).bundle

    def add(cases: dict[str, list[Case]], name: str, extracted, label: str, group: str) -> None:
        report, verdicts = report_with_verdicts(extracted, None, bundle)
        if report.score is not None:
            sketch = sketch_of(extracted, verdicts, bundle.classifier)
            cases.setdefault(name, []).append(Case(sketch, Label(label), group))

    world = World(bundle.memory, {}, {})
    for lesson, extracted in zip(lessons, results, strict=True):
        if lesson.stands_for_file and lesson.file not in numbers:
            add(world.unseen, lesson.collection, extracted, lesson.label, group_of(files[lesson.file]))
    dev = [row for row in rows.values() if row["split"] == "dev"]
    jobs = [Job(sheet.parent / row["reposted"]) for row in dev]
    for row, extracted in zip(dev, extract_in_order(pipeline, jobs, progress), strict=True):
        add(world.dev, row["task"], extracted, row["label"], row["group"])
    return world
