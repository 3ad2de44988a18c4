"""From a file's features to a verdict of each analysis, and from those to class probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp, softmax

from fakesift.domain.classes import Label, Modality
from fakesift.features.table import FeatureTable
from fakesift.media.parts import Kind
from fakesift.models.analyses import ANALYSES, Analysis, prior_log_odds
from fakesift.models.cuts import CutHead
from fakesift.models.ensemble import Ensemble, Floats
from fakesift.models.evidence import Evidence, Outputs, add_outputs, gather_evidence
from fakesift.models.head import KernelHead
from fakesift.models.hmm import HmmHead
from fakesift.models.linear import LinearHead
from fakesift.models.passages import Pooling


@dataclass(frozen=True)
class Head:
    """Scores one extractor's features in files of these modalities. `model` has one output for each of `labels`."""

    extractor: str
    modalities: tuple[Modality, ...]
    labels: tuple[Label, ...]
    model: KernelHead | LinearHead | HmmHead

    @property
    def name(self) -> str:
        return "-".join([self.extractor, *self.modalities, type(self.model).__name__])

    def outputs(self, table: FeatureTable) -> dict[Label, Floats]:
        if not isinstance(self.model, HmmHead):
            return dict(zip(self.labels, self.model(table.vectors[self.extractor]).T, strict=True))
        return dict(zip(self.labels, self.model(table.sequences[self.extractor]).T, strict=True))


@dataclass(frozen=True)
class Detector:
    """What answers one analysis. `sharpness` turns the lead's outputs into shares, where it has several classes."""

    analysis: Analysis
    ensemble: Ensemble
    pooling: Pooling
    sharpness: float


@dataclass(frozen=True)
class Verdict:
    """`log_odds` has one number for each passage of `evidence`, allowing for how many there are.

    `lift` is how much of each is owed to a team's labels.
    """

    detector: Detector
    evidence: Evidence
    log_odds: Floats
    lift: Floats | float = 0.0

    @classmethod
    def pooled(cls, detector: Detector, evidence: Evidence, log_odds: Floats) -> "Verdict":
        return cls(detector, evidence, detector.pooling(log_odds, evidence.passages))

    @property
    def highest(self) -> float:
        return float(self.log_odds.max())

    @property
    def weighed(self) -> Floats:
        """The log-odds, allowing for how rare this analysis's fakes are beside the others'."""
        return np.asarray(self.log_odds + np.log(self.detector.analysis.weight or 1))

    @property
    def shares(self) -> dict[Label, float]:
        """Of the classes, if the file is fake."""
        suspect = self.log_odds == self.highest
        outputs = np.array([column[suspect].mean() for column in self.evidence.by_class.values()])
        return dict(zip(self.evidence.by_class, softmax(self.detector.sharpness * outputs).tolist(), strict=True))


@dataclass(frozen=True)
class Classifier:
    """Heads for the extractors that give vectors or sequences, and a detector for each analysis it can answer."""

    heads: tuple[Head, ...]
    detectors: tuple[Detector, ...]
    cuts: CutHead | None = None

    def judge(self, modality: Modality, tables: Mapping[Kind, FeatureTable]) -> list[Verdict]:
        """One verdict for each detector that has parts to look at."""
        outputs: Outputs = {}
        for head in self.heads:
            for table in tables.values():
                if modality in head.modalities and head.extractor in (*table.vectors, *table.sequences):
                    add_outputs(outputs, head.extractor, head.outputs(table))
        verdicts = []
        for detector in self.detectors:
            analysis = detector.analysis
            if modality in analysis.modalities and (evidence := gather_evidence(analysis, tables, outputs)):
                verdicts.append(Verdict.pooled(detector, evidence, detector.ensemble.log_odds(evidence.columns)))
        return verdicts


def probabilities(verdicts: Sequence[Verdict]) -> dict[Label, float]:
    ran = [ANALYSES.index(verdict.detector.analysis) for verdict in verdicts]
    prior = prior_log_odds(np.isin(np.arange(len(ANALYSES)), ran))[ran]
    log_odds = np.array([verdict.highest for verdict in verdicts]) + prior
    total = logsumexp([0, *log_odds])
    found = dict.fromkeys(Label, 0.0) | {Label.REAL: float(np.exp(-total))}
    by_name = {verdict.detector.analysis.name: verdict for verdict in verdicts}
    for verdict, chance in zip(verdicts, np.exp(log_odds - total).tolist(), strict=True):
        rival = by_name.get(verdict.detector.analysis.yields_to or "")
        yielded = float(expit(rival.highest)) if rival else 0
        for owner, part in ((verdict, 1 - yielded), (rival or verdict, yielded)):
            for label, share in owner.shares.items():
                found[label] += share * part * chance
    return found
