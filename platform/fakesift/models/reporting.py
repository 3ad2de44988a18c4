"""From what was extracted of a file to what is said about it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from fakesift.domain.classes import FAKE_LABELS, Decision, Label, Modality, Profile
from fakesift.domain.report import Contribution, Finding, Report, Skip
from fakesift.features.jobs import Extracted
from fakesift.media.parts import Facts, Kind
from fakesift.models.analyses import ANALYSES
from fakesift.models.bundle import Bundle
from fakesift.models.classifier import Verdict, probabilities
from fakesift.models.continuity import FRAME_CUT, FRAME_DUPLICATION, continuity_findings
from fakesift.models.findings import findings_of
from fakesift.models.sketching import corrected, sketch_of

TEAM_LABELS = "team_labels"
_MAIN_CONTRIBUTIONS = 3
_SHORT_CLIP_S = 10


def report_with_verdicts(
    extracted: Extracted, path: str | None, bundle: Bundle, profile: Profile = Profile.DEFAULT
) -> tuple[Report, list[Verdict]]:
    """A file is inconclusive until something has been shown about it."""
    if not (facts := extracted.facts):
        return Report(path=path, decision=Decision.ERROR, error=extracted.error, model=bundle.version), []
    thresholds = bundle.thresholds.get(facts.modality)
    verdicts = bundle.classifier.judge(facts.modality, extracted.tables) if thresholds else []
    if verdicts and bundle.memory.corrections:
        verdicts = corrected(verdicts, sketch_of(extracted, verdicts, bundle.classifier), bundle.memory)
    timeline, cuts = extracted.tables.get(Kind.TIMELINE), bundle.classifier.cuts
    breaks = list(continuity_findings(timeline, cuts)) if timeline and cuts else []
    report = Report(
        path=path,
        modality=facts.modality,
        width=facts.width,
        height=facts.height,
        duration_s=facts.duration_s,
        decision=Decision.INCONCLUSIVE,
        findings=tuple(breaks),
        skipped=tuple(skip for _, skip in sorted(_skips(facts, verdicts, bundle), key=lambda ranked: ranked[0])),
        model=bundle.version,
    )
    if not thresholds or not verdicts:
        return report, verdicts

    chances = probabilities(verdicts)
    suspect = thresholds.decide(1 - chances[Label.REAL]) is not Decision.CLEAR
    if broken := profile is Profile.CONTINUOUS and bool(breaks):
        chances = _with_breaks(chances, breaks, facts)
    decision = thresholds.decide(score := 1 - chances[Label.REAL])
    decision = Decision.REVIEW if broken and decision is Decision.CLEAR else decision
    if decision is Decision.CLEAR and any(skip.failed for skip in report.skipped):
        return report, verdicts

    strongest = max(verdicts, key=lambda verdict: verdict.weighed.max())
    least = min(float(strongest.weighed.max()), float(logit(thresholds.review)))
    findings = [finding for verdict in verdicts for finding in findings_of(verdict, least, facts.duration_s)]
    findings = sorted(findings, key=lambda finding: -finding.score) if suspect else []
    return replace(
        report,
        decision=decision,
        label=Label.REAL if decision is Decision.CLEAR else max(FAKE_LABELS, key=chances.__getitem__),
        score=score,
        probabilities=chances,
        findings=(*findings, *breaks),
        contributions=_contributions(strongest),
    ), verdicts


def _with_breaks(chances: dict[Label, float], breaks: Sequence[Finding], facts: Facts) -> dict[Label, float]:
    """The surest break makes a video cloned, whatever else it is. A long one has more chances of a false break."""
    log_odds = logit(max(one.score for one in breaks)) - np.log(max(1, (facts.duration_s or 0) / _SHORT_CLIP_S))
    broken = float(expit(log_odds))
    return {label: (1 - broken) * chance + broken * (label is Label.CLONED) for label, chance in chances.items()}


def _contributions(verdict: Verdict) -> tuple[Contribution, ...]:
    suspect = verdict.log_odds == verdict.highest
    columns = {name: column[suspect] for name, column in verdict.evidence.columns.items()}
    shares = [
        Contribution(name, float(one.mean())) for name, one in verdict.detector.ensemble.contributions(columns).items()
    ]
    if lift := float((verdict.lift * suspect).sum() / suspect.sum()):
        shares.append(Contribution(TEAM_LABELS, lift))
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
    for technique in (FRAME_CUT, FRAME_DUPLICATION) if facts.modality is Modality.VIDEO else ():
        if not bundle.classifier.cuts:
            yield 2, Skip(technique, "this model was not trained to find it")
        elif Kind.TIMELINE in facts.lost:
            yield 0, Skip(technique, facts.lost[Kind.TIMELINE], failed=True)


def why_absent(kind: Kind, facts: Facts) -> str:
    return facts.absent.get(kind, "no face" if kind is Kind.FACE else "nothing to look at")
