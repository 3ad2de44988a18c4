"""From a file's features to a verdict of each analysis, and from those to class probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from fakesift.domain.classes import Label, Modality
from fakesift.features.table import FeatureTable
from fakesift.media.parts import Kind
from fakesift.models.analyses import Analysis
from fakesift.models.ensemble import Ensemble, Floats
from fakesift.models.evidence import Evidence, gather_evidence
from fakesift.models.head import KernelHead
from fakesift.models.hmm import HmmHead
from fakesift.models.passages import Pooling

PRIOR_REAL = 0.5


@dataclass(frozen=True)
class Head:
    """Scores one extractor's features in files of these modalities. `model` has one output for each of `labels`."""

    extractor: str
    modalities: tuple[Modality, ...]
    labels: tuple[Label, ...]
    model: KernelHead | HmmHead

    @property
    def name(self) -> str:
        return "-".join([self.extractor, *self.modalities])

    def outputs(self, table: FeatureTable) -> dict[Label, Floats]:
        if isinstance(self.model, KernelHead):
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
    """`log_odds` has one number for each passage of `evidence`, allowing for how many there are."""

    detector: Detector
    evidence: Evidence
    log_odds: Floats

    @classmethod
    def pooled(cls, detector: Detector, evidence: Evidence, log_odds: Floats) -> "Verdict":
        return cls(detector, evidence, detector.pooling(log_odds, evidence.passages))

    @property
    def highest(self) -> float:
        return float(self.log_odds.max())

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

    def judge(self, modality: Modality, tables: Mapping[Kind, FeatureTable]) -> list[Verdict]:
        """One verdict for each detector that has parts to look at."""
        outputs = {
            head.extractor: head.outputs(table)
            for head in self.heads
            for table in tables.values()
            if modality in head.modalities and head.extractor in (*table.vectors, *table.sequences)
        }
        verdicts = []
        for detector in self.detectors:
            if modality in detector.analysis.modalities and tables.get(detector.analysis.kind):
                evidence = gather_evidence(detector.analysis, tables, outputs)
                verdicts.append(Verdict.pooled(detector, evidence, detector.ensemble.log_odds(evidence.columns)))
        return verdicts


def probabilities(verdicts: Sequence[Verdict]) -> dict[Label, float]:
    """PRIOR_REAL of all files are taken to be real, and the rest are shared equally among the analyses that ran.

    So a file is no more suspect for having a face or a soundtrack to look at.
    """
    prior = np.log((1 - PRIOR_REAL) / PRIOR_REAL / len(verdicts))
    log_odds = np.array([verdict.highest for verdict in verdicts]) + prior
    total = logsumexp([0, *log_odds])
    found = dict.fromkeys(Label, 0.0) | {Label.REAL: float(np.exp(-total))}
    for verdict, one in zip(verdicts, log_odds, strict=True):
        for label, share in verdict.shares.items():
            found[label] += share * float(np.exp(one - total))
    return found
