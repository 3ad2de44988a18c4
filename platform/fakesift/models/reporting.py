"""From what was extracted of a file to what is said about it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from scipy.special import logit

from fakesift.domain.classes import FAKE_LABELS, Decision, Label
from fakesift.domain.report import Contribution, Report, Skip
from fakesift.features.jobs import Extracted
from fakesift.media.parts import Facts, Kind
from fakesift.models.analyses import ANALYSES
from fakesift.models.bundle import Bundle
from fakesift.models.classifier import Verdict, probabilities
from fakesift.models.findings import findings_of

_MAIN_CONTRIBUTIONS = 3


def report_on(extracted: Extracted, path: str | None, bundle: Bundle) -> Report:
    return report_with_verdicts(extracted, path, bundle)[0]


def report_with_verdicts(extracted: Extracted, path: str | None, bundle: Bundle) -> tuple[Report, list[Verdict]]:
    """A file is inconclusive until something has been shown about it."""
    if not (facts := extracted.facts):
        return Report(path=path, decision=Decision.ERROR, error=extracted.error, model=bundle.version), []
    thresholds = bundle.thresholds.get(facts.modality)
    verdicts = bundle.classifier.judge(facts.modality, extracted.tables) if thresholds else []
    report = Report(
        path=path,
        modality=facts.modality,
        width=facts.width,
        height=facts.height,
        duration_s=facts.duration_s,
        decision=Decision.INCONCLUSIVE,
        skipped=tuple(skip for _, skip in sorted(_skips(facts, verdicts, bundle), key=lambda ranked: ranked[0])),
        model=bundle.version,
    )
    if not thresholds or not verdicts:
        return report, verdicts

    chances = probabilities(verdicts)
    decision = thresholds.decide(score := 1 - chances[Label.REAL])
    if decision is Decision.CLEAR and any(skip.failed for skip in report.skipped):
        return report, verdicts

    strongest = max(verdicts, key=lambda verdict: verdict.highest)
    least = min(strongest.highest, float(logit(thresholds.review)))
    findings = [finding for verdict in verdicts for finding in findings_of(verdict, least, facts.duration_s)]
    clear = decision is Decision.CLEAR
    return replace(
        report,
        decision=decision,
        label=Label.REAL if clear else max(FAKE_LABELS, key=chances.__getitem__),
        score=score,
        probabilities=chances,
        findings=() if clear else tuple(sorted(findings, key=lambda finding: -finding.score)),
        contributions=_contributions(strongest),
    ), verdicts


def _contributions(verdict: Verdict) -> tuple[Contribution, ...]:
    suspect = verdict.log_odds == verdict.highest
    columns = {name: column[suspect] for name, column in verdict.evidence.columns.items()}
    shares = [
        Contribution(name, float(one.mean())) for name, one in verdict.detector.ensemble.contributions(columns).items()
    ]
    return tuple(sorted(shares, key=lambda one: -abs(one.log_odds))[:_MAIN_CONTRIBUTIONS])


def _skips(facts: Facts, verdicts: Sequence[Verdict], bundle: Bundle) -> Iterator[tuple[int, Skip]]:
    """Each with a rank, by which the one that best explains an inconclusive file comes first."""
    trained = {detector.analysis for detector in bundle.classifier.detectors}
    answered = {verdict.detector.analysis for verdict in verdicts}
    for analysis in (one for one in ANALYSES if facts.modality in one.modalities):
        if facts.modality not in bundle.thresholds:
            yield 2, Skip(analysis.technique, f"this model was not trained on any {facts.modality}")
        elif analysis not in trained:
            yield 2, Skip(analysis.technique, "this model was not trained to find it")
        elif analysis.kind in facts.lost:
            yield 0, Skip(analysis.technique, facts.lost[analysis.kind], failed=True)
        elif analysis not in answered:
            yield 1, Skip(analysis.technique, why_absent(analysis.kind, facts))


def why_absent(kind: Kind, facts: Facts) -> str:
    return facts.absent.get(kind, "no face" if kind is Kind.FACE else "nothing to look at")
