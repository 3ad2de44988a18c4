"""From labelled files to a bundle."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from fakesift.domain.classes import Label, Modality
from fakesift.domain.errors import LabelsError
from fakesift.features.pipeline import Extracted, Job, Pipeline, RunnerFactory
from fakesift.features.registry import CURRENT_SPECS
from fakesift.features.table import FeatureTable
from fakesift.learning.augment import Augmentation
from fakesift.learning.calibrate import fit_thresholds
from fakesift.learning.dataset import (
    LeftOut,
    Progress,
    contradicted,
    extract_in_order,
    group_numbers,
    no_progress,
    why_unusable,
)
from fakesift.learning.examples import NO_FOLD, Examples, balanced_weights
from fakesift.learning.fit_ensemble import fit_ensemble
from fakesift.learning.fit_head import fit_head
from fakesift.learning.folds import collection_folds, group_folds
from fakesift.learning.graphics import draw_graphic
from fakesift.learning.labels import LabelledFile
from fakesift.learning.metrics import Breakdown, Outcomes, break_down
from fakesift.learning.settings import TrainingSettings
from fakesift.media.sources import Source
from fakesift.models.bundle import Bundle
from fakesift.models.classifier import Classifier, head_column, head_columns
from fakesift.models.quantised import Quantised
from fakesift.models.replay import ReplaySet

MIN_GROUPS_PER_CLASS = 3
FILES_PER_GRAPHIC = 20
MAX_GRAPHICS = 400
EDIT_ONE_IN = 6  # Of the copies after the first. More edits cost accuracy and spare no more real files.
REPLAY_FILES = 600


@dataclass(frozen=True)
class Trained:
    """`figures` are for files that were held out, together with their whole collection or else their group."""

    bundle: Bundle
    held_out_by: str
    figures: Breakdown
    left_out: list[LeftOut]
    cautions: list[str]


def train_bundle(
    files: Sequence[LabelledFile],
    settings: TrainingSettings | None = None,
    runner: RunnerFactory = Pipeline,
    progress: Progress = no_progress,
) -> Trained:
    settings = settings or TrainingSettings()
    _require_enough([file.label for file in files], [file.group or file.path for file in files], [])
    graphics = [draw_graphic(seed) for seed in range(min(MAX_GRAPHICS, len(files) // FILES_PER_GRAPHIC))]
    sources: list[Source] = [*(file.path for file in files), *graphics]
    jobs = [
        Job(
            source,
            tuple(Augmentation(seed, seed > 0 and (row + seed) % EDIT_ONE_IN == 0) for seed in range(settings.views)),
        )
        for row, source in enumerate(sources)
    ]
    results = extract_in_order(runner(CURRENT_SPECS), jobs, progress)
    drawn = [extracted for extracted in results[len(files) :] if not why_unusable(extracted)]
    files, results, left_out = _usable(files, results[: len(files)])

    labels, collections = np.array([str(file.label) for file in files]), np.array([file.collection for file in files])
    groups = group_numbers(files, results)
    _require_enough(labels.tolist(), groups.tolist(), left_out)
    folds, held_out_by = collection_folds(labels, groups, collections), "collection"
    if folds is None:
        folds, held_out_by = group_folds(labels, groups), "group"
    if folds is None:
        raise LabelsError("The groups cannot be divided so that each class is both trained on and held out.")
    examples = Examples(labels, collections, folds, balanced_weights(labels, collections))

    copies = [FeatureTable.of([one.views[view] for one in (*results, *drawn)]) for view in range(settings.views)]
    classifier, scores = _fit_classifier(copies, examples, len(drawn))
    real = labels == Label.REAL
    real_groups = len(set(groups[real]))
    thresholds = fit_thresholds(scores[real], real_groups, settings.budget)
    decisions = np.array([str(thresholds.decide(score)) for score in scores])
    figures = break_down(Outcomes(labels, scores, decisions, groups, collections), settings.budget.flag)

    cautions = []
    if real_groups * settings.budget.flag < 3:
        cautions.append(
            f"{real_groups} unrelated real files are too few to be sure of a {settings.budget.flag:.1%} budget."
        )
    if held_out_by == "group":
        cautions.append(
            "No whole collection could be held out, so expect worse figures on pictures from other sources."
        )
    record = {"views": settings.views, "graphics": len(drawn), "held_out_by": held_out_by, "figures": asdict(figures)}
    replay = _replay_set(copies[0], examples, classifier)
    bundle = Bundle(CURRENT_SPECS, classifier, settings.budget, {Modality.IMAGE: thresholds}, replay, record)
    return Trained(bundle, held_out_by, figures, left_out, cautions)


def _require_enough(labels: Sequence[str], groups: Sequence[object], left_out: Sequence[LeftOut]) -> None:
    counts = Counter(label for label, _ in set(zip(labels, groups, strict=True)))
    if Label.REAL not in counts or len(counts) < 2 or min(counts.values()) < MIN_GROUPS_PER_CLASS:
        found = ", ".join(f"{count} {label}" for label, count in sorted(counts.items())) or "none"
        lost = (
            f" {len(left_out)} files were left out, such as {left_out[0].path}: {left_out[0].reason}."
            if left_out
            else ""
        )
        raise LabelsError(
            f"Training needs real files and at least one class of fake, each with {MIN_GROUPS_PER_CLASS} or more "
            f"different pictures or groups. Found {found}.{lost}"
        )


def _usable(
    files: Sequence[LabelledFile], results: Sequence[Extracted]
) -> tuple[list[LabelledFile], list[Extracted], list[LeftOut]]:
    disputed = contradicted(files, results)
    kept_files, kept_results, left_out = [], [], []
    for file, extracted in zip(files, results, strict=True):
        if reason := why_unusable(extracted):
            left_out.append(LeftOut(str(file.path), reason))
        elif extracted.content_hash in disputed:
            left_out.append(LeftOut(str(file.path), "an identical file has another label"))
        else:
            kept_files.append(file)
            kept_results.append(extracted)
    return kept_files, kept_results, left_out


def _fit_classifier(
    copies: Sequence[FeatureTable], examples: Examples, graphics: int
) -> tuple[Classifier, NDArray[np.float64]]:
    """The classifier, and each file's held-out score. The tables end with the graphics, which teach only the heads."""
    with_graphics = Examples(
        np.append(examples.labels, [str(Label.REAL)] * graphics),
        np.append(examples.collections, ["drawn graphics"] * graphics),
        np.append(examples.folds, np.full(graphics, NO_FOLD)),
        np.append(examples.weights, np.ones(graphics)),
    )
    heads, outputs = {}, {}
    for name in copies[0].vectors:
        heads[name], outputs[name] = fit_head([copy.vectors[name] for copy in copies], with_graphics)
    columns = head_columns(outputs, examples.fake_labels) | copies[0].numbers
    columns = {name: column[: len(examples)] for name, column in columns.items()}
    ensembles, log_odds = {}, {}
    for label in examples.fake_labels:
        ensembles[label], log_odds[label] = fit_ensemble(
            columns, head_column(next(iter(heads)), label), label, examples
        )
    classifier = Classifier(heads, ensembles)
    return classifier, 1 - classifier.join(log_odds)[Label.REAL]


def _replay_set(table: FeatureTable, examples: Examples, classifier: Classifier) -> ReplaySet:
    chances = examples.weights / examples.weights.sum()
    rows = np.sort(np.random.default_rng(0).choice(len(examples), min(REPLAY_FILES, len(examples)), False, chances))
    kept = table.take(rows)
    return ReplaySet(
        tuple(map(Label, examples.labels[rows])),
        tuple(examples.collections[rows].tolist()),
        {name: Quantised.of(head.standardise(kept.vectors[name])) for name, head in classifier.heads.items()},
        kept.numbers,
    )
