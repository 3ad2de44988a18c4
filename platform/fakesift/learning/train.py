"""From labelled files to a bundle."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from fakesift.domain.classes import Label, Modality
from fakesift.domain.errors import LabelsError, MediaError
from fakesift.features.extractor import ExtractorSpec
from fakesift.features.fusion import Fusion
from fakesift.features.jobs import Extracted, RunnerFactory
from fakesift.features.large_face_vit import LargeFaceRegions
from fakesift.features.pipeline import Pipeline
from fakesift.features.regions import Regions
from fakesift.features.registry import specs_for_training
from fakesift.features.shearlets import Shearlets
from fakesift.features.slices import Slices
from fakesift.learning.calibrate import fit_tail
from fakesift.learning.curriculum import fakes_taught
from fakesift.learning.dataset import (
    CONTRADICTED,
    LeftOut,
    Progress,
    contradicted,
    extract_in_order,
    group_numbers,
    no_progress,
    why_unusable,
)
from fakesift.learning.fit_classifier import fit_classifier
from fakesift.learning.fit_memory import fit_memory
from fakesift.learning.folds import COLLECTION, choose_folds
from fakesift.learning.head_figures import HeadFigure, head_figures
from fakesift.learning.labels import LabelledFile
from fakesift.learning.metrics import Breakdown, Outcomes, break_down
from fakesift.learning.plan import Lesson, at_most, plan_lessons, seeks_edits
from fakesift.learning.settings import TrainingSettings
from fakesift.learning.stock import LEAST_SIDE_PX
from fakesift.learning.workshop import Workshop
from fakesift.media.headers import modality_of_file
from fakesift.media.parts import Kind
from fakesift.media.sources import opened
from fakesift.models.bundle import Bundle
from fakesift.models.classifier import Verdict, probabilities
from fakesift.models.cuts import CutHead
from fakesift.models.sketching import sketch_of
from fakesift.models.thresholds import Budget, Thresholds

MIN_GROUPS_PER_CLASS = 3
_MOST_VOTES_A_COLLECTION = 500  # When thresholds are set
_VOICES_A_VIDEO = 20


@dataclass(frozen=True)
class Trained:
    """The figures are for files that were held out, together with their whole collection or else their group."""

    bundle: Bundle
    held_out_by: str
    figures: Breakdown
    heads: list[HeadFigure]
    left_out: list[LeftOut]
    cautions: list[str]


def train_bundle(
    files: Sequence[LabelledFile],
    settings: TrainingSettings | None = None,
    runner: RunnerFactory = Pipeline,
    progress: Progress = no_progress,
) -> Trained:
    settings = settings or TrainingSettings()
    left_out: list[LeftOut] = []
    identified = _identified(files, left_out)
    files = at_most(identified, settings.most_files)
    kinds_of_file = [identified[file] for file in files]
    _require_enough(files, kinds_of_file, [file.group or file.path for file in files], left_out)
    workshop = Workshop(files, kinds_of_file, progress, settings.cache)
    specs, cuts = _extractors(workshop, settings), workshop.cut_head()
    del workshop  # It holds gigabytes of frames.
    extractor = runner(specs)
    lessons = list(plan_lessons(files, kinds_of_file, settings))
    results = extract_in_order(extractor, [lesson.job for lesson in lessons], progress)
    return fit_bundle(files, lessons, results, specs, cuts, settings, left_out)


def fit_bundle(
    files: Sequence[LabelledFile],
    lessons: Sequence[Lesson],
    results: Sequence[Extracted],
    specs: tuple[ExtractorSpec, ...],
    cuts: CutHead | None,
    settings: TrainingSettings,
    left_out: list[LeftOut],
) -> Trained:
    """All that follows extraction. `results` has one entry for each lesson."""
    files, lessons, results = _usable(files, lessons, results, left_out)

    judged = [(lesson, extracted) for lesson, extracted in zip(lessons, results, strict=True) if lesson.stands_for_file]
    labels, collections = np.array([str(file.label) for file in files]), np.array([file.collection for file in files])
    modalities = np.array([str(lesson.modality) for lesson, _ in judged])
    groups = group_numbers(files, [extracted for _, extracted in judged])
    _require_enough(files, modalities.tolist(), groups.tolist(), left_out)
    folds, held_out_by = choose_folds(labels, groups, collections, modalities)
    fitted = fit_classifier(lessons, results, folds)

    answered = [detector.analysis.modalities[0] for detector in fitted.classifier.detectors]
    scored = np.array([bool(own) for own in fitted.verdicts]) & np.isin(modalities, answered)
    if unanswered := set(modalities) - set(answered):
        raise LabelsError(
            f"Too few {' and '.join(sorted(unanswered))} files have what their class needs: "
            "a deepfake needs a face, and so do some real files; a recording needs speech."
        )
    verdicts = [own for own, kept in zip(fitted.verdicts, scored, strict=True) if kept]
    scores = np.array([_score(own) for own in verdicts])
    outcomes = Outcomes(
        labels[scored], scores, np.full(len(scores), ""), groups[scored], collections[scored], modalities[scored]
    )
    tails = {modality: _tail(modality, outcomes, verdicts) for modality in dict.fromkeys(answered)}
    thresholds = {modality: Thresholds.at(tail, settings.budget) for modality, tail in tails.items()}
    decisions = [
        thresholds[Modality(modality)].decide(score)
        for modality, score in zip(outcomes.modalities, scores, strict=True)
    ]
    outcomes = replace(outcomes, decisions=np.array(decisions, str))

    edits = [file.edit for file, kept in zip(files, scored, strict=True) if kept]
    figures, heads = break_down(outcomes, settings.budget.flag), head_figures(outcomes, verdicts, edits)
    record = {
        "views": settings.views,
        "held_out_by": held_out_by,
        "figures": asdict(figures),
        "heads": [asdict(one) for one in heads],
    }
    specs += (Slices.current,) if cuts else ()
    scanned = (extracted for (_, extracted), kept in zip(judged, scored, strict=True) if kept)
    sketches = [sketch_of(one, own, fitted.classifier) for one, own in zip(scanned, verdicts, strict=True)]
    memory = fit_memory(sketches, outcomes, tails)
    bundle = Bundle(specs, replace(fitted.classifier, cuts=cuts), settings.budget, thresholds, memory, record)
    return Trained(bundle, held_out_by, figures, heads, left_out, _cautions(outcomes, held_out_by, settings.budget))


def _extractors(workshop: Workshop, settings: TrainingSettings) -> tuple[ExtractorSpec, ...]:
    taught = {(file.label, modality) for file, modality in zip(workshop.files, workshop.modalities, strict=True)}
    kinds = [kind for kind in Kind if any(label in fakes_taught(kind, modality) for label, modality in taught)]
    frozen = specs_for_training(kinds)
    if settings.shearlets:
        if not any(label is Label.AI_GENERATED and modality is not Modality.AUDIO for label, modality in taught):
            raise LabelsError(
                "Shearlets look for generated pictures, and no picture or video is labelled ai_generated."
            )
        frozen += (Shearlets.current,)
    if settings.large_faces:
        if not any(label is Label.DEEPFAKE for label, _ in taught):
            raise LabelsError("The large backbone looks for changed faces, and no file is labelled deepfake.")
        frozen += (LargeFaceRegions.current,)
    if not seeks_edits(workshop.files, workshop.modalities):
        if settings.fusion or settings.tuned_fusion:
            raise LabelsError("Fusion looks for edited regions, and no picture or video is labelled cloned.")
        return frozen
    fusion = (Fusion.installed(),) if settings.fusion or settings.tuned_fusion else ()
    if not (weights := workshop.region_networks()):
        raise LabelsError(
            f"Learning to find edited regions needs more real pictures or videos with sides of {LEAST_SIDE_PX} pixels "
            "or more, from which forgeries can be made."
        )
    if settings.tuned_fusion:
        fusion = (Fusion.current.with_trained(workshop.fusion_networks()),)
    return (*frozen, Regions.current.with_trained(weights), *fusion)


def _identified(files: Sequence[LabelledFile], left_out: list[LeftOut]) -> dict[LabelledFile, Modality]:
    modalities = {}
    for file in files:
        try:
            with opened(file.path) as content:
                modality = modality_of_file(content)
        except MediaError as error:
            left_out.append(LeftOut(str(file.path), str(error)))
            continue
        if (file.label, modality) == (Label.DEEPFAKE, Modality.AUDIO):
            raise LabelsError(
                f"{file.path} is a recording, and deepfake means a changed face. "
                "Label an imitated voice cloned, and a stock voice ai_generated."
            )
        modalities[file] = modality
    return modalities


def _require_enough(
    files: Sequence[LabelledFile], modalities: Sequence[str], groups: Sequence[object], left_out: Sequence[LeftOut]
) -> None:
    members = set(zip(modalities, (file.label for file in files), groups, strict=True))
    for modality in sorted(set(modalities)) or ["media"]:
        counts = Counter(label for own, label, _ in members if own == modality)
        if Label.REAL not in counts or len(counts) < 2 or min(counts.values()) < MIN_GROUPS_PER_CLASS:
            found = ", ".join(f"{count} {label}" for label, count in sorted(counts.items())) or "none"
            first = left_out[0] if left_out else None
            lost = f" {len(left_out)} files were left out, such as {first.path}: {first.reason}." if first else ""
            raise LabelsError(
                f"Training on {modality} files needs real ones and at least one class of fake, each with "
                f"{MIN_GROUPS_PER_CLASS} or more different files or groups. Found {found}.{lost}"
            )


def _usable(
    files: Sequence[LabelledFile], lessons: Sequence[Lesson], results: Sequence[Extracted], left_out: list[LeftOut]
) -> tuple[list[LabelledFile], list[Lesson], list[Extracted]]:
    """Without the files that cannot be used, or any lesson from them. The files are numbered afresh."""
    own_results = [extracted for lesson, extracted in zip(lessons, results, strict=True) if lesson.stands_for_file]
    disputed = contradicted(files, (extracted.content_hash for extracted in own_results))
    kept_files: list[LabelledFile] = []
    renumbered: dict[int | None, int | None] = {None: None}
    for number, (file, extracted) in enumerate(zip(files, own_results, strict=True)):
        if reason := why_unusable(extracted):
            left_out.append(LeftOut(str(file.path), reason))
        elif extracted.content_hash in disputed:
            left_out.append(LeftOut(str(file.path), CONTRADICTED))
        else:
            renumbered[number] = len(kept_files)
            kept_files.append(file)
    kept = [number for number, lesson in enumerate(lessons) if lesson.file in renumbered]
    kept_lessons = [replace(lessons[number], file=renumbered[lessons[number].file]) for number in kept]
    return kept_files, kept_lessons, [results[number] for number in kept]


def _score(verdicts: Sequence[Verdict]) -> float:
    return 1 - probabilities(verdicts)[Label.REAL]


def _tail(modality: Modality, outcomes: Outcomes, verdicts: Sequence[list[Verdict]]) -> list[float]:
    rows, spoken = (np.flatnonzero(~outcomes.fake & (outcomes.modalities == one)) for one in (modality, Modality.AUDIO))
    _, collection, sizes = np.unique(outcomes.collections[rows], return_inverse=True, return_counts=True)
    weights, independent = np.minimum(1, _MOST_VOTES_A_COLLECTION / sizes)[collection], len(set(outcomes.groups[rows]))
    scores = outcomes.scores[rows]
    if modality is Modality.VIDEO and len(spoken):
        # Training videos are mostly mute and uploads are not, so each casts half its vote with real speech added.
        voices = np.random.default_rng(0).choice(spoken, (len(rows), _VOICES_A_VIDEO)).tolist()
        mute = [
            [one for one in verdicts[row] if one.detector.analysis.kind is not Kind.SPEECH] for row in rows.tolist()
        ]
        lent = [[_score(own + verdicts[voice]) for voice in some] for own, some in zip(mute, voices, strict=True)]
        scores = np.append(scores, lent)
        weights = np.append(weights, np.repeat(weights / _VOICES_A_VIDEO, _VOICES_A_VIDEO))
    return fit_tail(scores, independent, weights)


def _cautions(outcomes: Outcomes, held_out_by: str, budget: Budget) -> list[str]:
    cautions = []
    for modality in np.unique(outcomes.modalities):
        if (groups := len(set(outcomes.groups[~outcomes.fake & (outcomes.modalities == modality)]))) * budget.flag < 3:
            cautions.append(
                f"{groups} unrelated real {modality} files are too few to be sure of a {budget.flag:.1%} budget."
            )
    if held_out_by != COLLECTION:
        cautions.append(
            "Where no whole collection could be held out, expect worse figures on files from other sources."
        )
    return cautions
