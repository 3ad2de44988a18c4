"""Labelled files once their features are known: who may be trained on, and who belongs with whom."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from fakesift.features.jobs import Extracted, Job, Runner
from fakesift.learning.labels import LabelledFile
from fakesift.media.parts import Kind
from fakesift.models.reporting import why_absent

Step = TypeVar("Step")
CONTRADICTED = "an identical file has another label"


class Progress(Protocol):
    """Wraps the results as they arrive, given how many there will be."""

    def __call__(self, results: Iterable[Step], total: int, /) -> Iterable[Step]: ...


def no_progress(results: Iterable[Step], total: int) -> Iterable[Step]:
    return results


@dataclass(frozen=True)
class LeftOut:
    path: str
    reason: str


def extract_in_order(runner: Runner, jobs: Sequence[Job], progress: Progress) -> list[Extracted]:
    return sorted(progress(runner.run(jobs), len(jobs)), key=lambda extracted: extracted.index)


def why_unusable(extracted: Extracted) -> str | None:
    if not extracted.facts:
        return extracted.error
    if any(extracted.tables.values()):
        return None
    return next(
        (why_absent(kind, extracted.facts) for kind in Kind if kind in extracted.tables), "nothing to learn from"
    )


def contradicted(files: Iterable[LabelledFile], content_hashes: Iterable[str]) -> set[str]:
    """The content hashes that were given more than one label."""
    labels = defaultdict(set)
    for file, content_hash in zip(files, content_hashes, strict=True):
        labels[content_hash].add(file.label)
    return {content_hash for content_hash, given in labels.items() if len(given) > 1}


def group_numbers(files: Sequence[LabelledFile], results: Sequence[Extracted]) -> NDArray[np.intp]:
    """One number for files that share a named group or their content, so that no fold sees its own answers."""
    related = DisjointSet(extracted.content_hash for extracted in results)
    first_of_group: dict[str, str] = {}
    for file, extracted in zip(files, results, strict=True):
        if file.group:
            related.merge(first_of_group.setdefault(file.group, extracted.content_hash), extracted.content_hash)
    return np.unique([related[extracted.content_hash] for extracted in results], return_inverse=True)[1]
