"""What a file says of its own origin. It may raise the decision, but never lowers it or moves the score."""

from collections.abc import Iterator
from dataclasses import replace

from fakesift.domain.classes import Decision, Label
from fakesift.domain.report import Finding, Report
from fakesift.media.credentials import Credentials

C2PA, GENERATOR_METADATA = "c2pa", "generator_metadata"
_SIGNED, _CLAIMED, _NEUTRAL = 1.0, 0.5, 0.0


def with_provenance(report: Report, credentials: Credentials | None, stamp: str | None) -> Report:
    findings = list(_findings(credentials, stamp))
    report = replace(report, findings=(*report.findings, *findings))
    strength = max((finding.score for finding in findings), default=_NEUTRAL)
    if strength == _SIGNED:
        return replace(report, decision=Decision.FLAG, label=Label.AI_GENERATED)
    if strength == _CLAIMED and report.decision in (Decision.CLEAR, Decision.INCONCLUSIVE):
        return replace(report, decision=Decision.REVIEW, label=Label.AI_GENERATED)
    return report


def _findings(credentials: Credentials | None, stamp: str | None) -> Iterator[Finding]:
    if credentials:
        score = (_SIGNED if credentials.trusted else _CLAIMED) if credentials.declares_ai else _NEUTRAL
        yield Finding(technique=C2PA, score=score, summary=_summary(credentials))
    if stamp:
        summary = f"The file's metadata holds {stamp}. It is unsigned, so anyone could have added it."
        yield Finding(technique=GENERATOR_METADATA, score=_CLAIMED, summary=summary)


def _summary(credentials: Credentials) -> str:
    says = "declare that generative AI made or edited it" if credentials.declares_ai else "declare no generative AI"
    if not credentials.intact:
        return f"Its Content Credentials {says}, but are invalid: they or the content may have changed since signing."
    trust = "which is on the trust list" if credentials.trusted else "which is not on the trust list"
    return f'Its Content Credentials {says}, and are signed in the name of "{credentials.signer}", {trust}.'
