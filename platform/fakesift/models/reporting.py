"""From what was extracted of a file to what is said about it."""

from dataclasses import replace

from fakesift.domain.classes import FAKE_LABELS, Decision, Label, Modality
from fakesift.domain.report import Contribution, Finding, Report, Skip
from fakesift.features.pipeline import Extracted
from fakesift.features.table import FeatureTable
from fakesift.models.bundle import Bundle

# The analysis that answers for each class, and what it tells a reviewer.
_ANALYSES = {
    Label.AI_GENERATED: ("generated_image", "The picture as a whole resembles the output of image generators."),
    Label.DEEPFAKE: ("face_swap", "The picture as a whole resembles those with a manipulated face."),
    Label.CLONED: ("cloned_region", "The picture as a whole resembles those with copied or filled-in regions."),
}
_MAIN_CONTRIBUTIONS = 3


def report_on(extracted: Extracted, path: str | None, bundle: Bundle) -> Report:
    """A file is inconclusive until something has been shown about it."""
    report = Report(
        path=path,
        modality=extracted.modality,
        width=extracted.width,
        height=extracted.height,
        decision=Decision.INCONCLUSIVE,
        model=bundle.version,
    )
    if extracted.error:
        return replace(report, decision=Decision.ERROR, error=extracted.error)

    features, classifier = extracted.views[0], bundle.classifier
    skipped = tuple(_skips(extracted, bundle))
    if features.skipped:
        return replace(report, skipped=skipped)

    columns = classifier.columns(FeatureTable.of([features]))
    probabilities = {label: float(column[0]) for label, column in classifier.probabilities(columns).items()}
    score = 1 - probabilities[Label.REAL]
    decision = bundle.thresholds[Modality.IMAGE].decide(score)
    if decision is Decision.CLEAR and any(skip.failed for skip in skipped):
        return replace(report, skipped=skipped)

    likeliest = max(classifier.ensembles, key=probabilities.__getitem__)
    technique, summary = _ANALYSES[likeliest]
    shares = classifier.ensembles[likeliest].contributions(columns)
    contributions = [Contribution(name, float(share[0])) for name, share in shares.items()]
    clear = decision is Decision.CLEAR
    return replace(
        report,
        decision=decision,
        label=Label.REAL if clear else likeliest,
        score=score,
        probabilities=probabilities,
        findings=() if clear else (Finding(technique=technique, score=probabilities[likeliest], summary=summary),),
        skipped=skipped,
        contributions=tuple(sorted(contributions, key=lambda one: -abs(one.log_odds))[:_MAIN_CONTRIBUTIONS]),
    )


def _skips(extracted: Extracted, bundle: Bundle) -> list[Skip]:
    skips = []
    for label in FAKE_LABELS:
        analysis, _ = _ANALYSES[label]
        if label not in bundle.classifier.ensembles:
            skips.append(Skip(analysis, f"this model was not trained on the class {label}"))
        elif missing := extracted.views[0].skipped:
            skips.insert(0, Skip(analysis, missing[0].reason))
        elif extracted.has_more_frames:
            skips.insert(0, Skip(analysis, "only the first of several frames or pages was analysed", failed=True))
    return skips
