"""What the heads say of each passage of one file, as the columns that an ensemble reads."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fakesift.domain.classes import Label
from fakesift.features.extractor import IDENTITY, IDENTITY_LENGTH
from fakesift.features.sighting import Sighting
from fakesift.features.table import FeatureTable
from fakesift.media.parts import Kind, Place
from fakesift.models.analyses import Analysis
from fakesift.models.passages import passages_of

Floats = NDArray[np.float64]
Outputs = dict[str, dict[Label, Floats]]  # By extractor, then by class: one number for each row of its table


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
    sightings: list[Sighting]

    @property
    def columns(self) -> dict[str, Floats]:
        return self.signs | self.context


def add_outputs(outputs: Outputs, extractor: str, more: Mapping[Label, Floats]) -> None:
    """Two heads on one extractor's features count as their sum, which varies less than either."""
    own = outputs.setdefault(extractor, {})
    own |= {label: own.get(label, 0) + column for label, column in more.items()}


def gather_evidence(analysis: Analysis, tables: Mapping[Kind, FeatureTable], outputs: Outputs) -> Evidence | None:
    """None unless the file has parts of the analysis's kind, and something can be said of them."""
    if not (table := tables.get(analysis.kind)):
        return None
    passages = passages_of(table.places)

    def means(by_part: Floats) -> Floats:
        known = [by_part[rows][~np.isnan(by_part[rows])] for rows in passages]
        return np.array([values.mean() if len(values) else np.nan for values in known])

    def own(head: str) -> dict[Label, Floats]:
        return {label: column for label, column in outputs.get(head, {}).items() if label in analysis.labels}

    by_part = {name: table.numbers[name] for name in analysis.measures}
    by_part |= {head: np.sum(list(own(head).values()), axis=0) for head in table.vectors if own(head)}
    if not by_part:
        return None
    if analysis.beside and (others := tables.get(analysis.beside)):
        for head in filter(own, (*others.vectors, *others.sequences)):
            by_place = dict(zip(others.places, np.sum(list(own(head).values()), axis=0), strict=True))
            by_part[head] = np.array([by_place.get(place, np.nan) for place in table.places])
    signs = {head: means(column) for head, column in by_part.items()}
    if (embeddings := table.vectors.get(IDENTITY)) is not None:
        signs["identity_drift"] = np.array([identity_drift(embeddings[rows]) for rows in passages])

    lead = next(iter(by_part))
    context = {} if analysis.measures else {name: means(column) for name, column in table.numbers.items()}
    by_class = {label: means(column) for label, column in own(lead).items()} or {analysis.labels[0]: signs[lead]}
    return Evidence(table.places, passages, signs, context, by_class, by_part[lead], table.sightings)


def identity_drift(embeddings: NDArray[np.float16]) -> float:
    """The mean cosine distance from each face of a track to the next. NaN for a single face."""
    unit = embeddings[:, :IDENTITY_LENGTH].astype(float)
    return float(1 - (unit[1:] * unit[:-1]).sum(axis=1).mean()) if len(unit) > 1 else np.nan
