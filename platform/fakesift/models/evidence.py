"""What the heads say of each passage of one file, as the columns that an ensemble reads."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fakesift.domain.classes import Label
from fakesift.features.facenet import FaceNet, identity_drift
from fakesift.features.table import FeatureTable
from fakesift.media.parts import Kind, Place
from fakesift.models.analyses import Analysis
from fakesift.models.passages import passages_of

Floats = NDArray[np.float64]
Outputs = dict[str, dict[Label, Floats]]  # By head, then by class: one number for each row of the head's table


@dataclass(frozen=True)
class Evidence:
    """Each column has one number a passage, or NaN. In `signs`, more means likelier fake; the first is the lead.

    `context` has no direction. `by_class` is the lead's output for each class, to tell which one a fake is in.
    """

    places: list[Place]
    passages: list[list[int]]
    signs: dict[str, Floats]
    context: dict[str, Floats]
    by_class: dict[Label, Floats]
    lead_by_part: Floats

    @property
    def columns(self) -> dict[str, Floats]:
        return self.signs | self.context


def gather_evidence(analysis: Analysis, tables: Mapping[Kind, FeatureTable], outputs: Outputs) -> Evidence:
    """The file must have parts of the analysis's kind."""
    table = tables[analysis.kind]
    passages = passages_of(table.places)

    def means(by_part: Floats) -> Floats:
        known = [by_part[rows][~np.isnan(by_part[rows])] for rows in passages]
        return np.array([values.mean() if len(values) else np.nan for values in known])

    def own(head: str) -> dict[Label, Floats]:
        return {label: column for label, column in outputs.get(head, {}).items() if label in analysis.labels}

    by_part = {head: np.sum(list(own(head).values()), axis=0) for head in table.vectors if own(head)}
    if analysis.kind is Kind.FACE and (motions := tables.get(Kind.MOTION)):
        for head in filter(own, motions.sequences):
            by_place = dict(zip(motions.places, np.sum(list(own(head).values()), axis=0), strict=True))
            by_part[head] = np.array([by_place.get(place, np.nan) for place in table.places])
    signs = {head: means(column) for head, column in by_part.items()}
    if (embeddings := table.vectors.get(FaceNet.current.name)) is not None:
        signs["identity_drift"] = np.array([identity_drift(embeddings[rows]) for rows in passages])

    lead = next(iter(by_part))
    context = {name: means(column) for name, column in table.numbers.items()}
    by_class = {label: means(column) for label, column in own(lead).items()}
    return Evidence(table.places, passages, signs, context, by_class, by_part[lead])
