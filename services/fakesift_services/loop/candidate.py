"""The computing of one round: a candidate model, and the gate's ruling on it."""

import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from threadpoolctl import threadpool_limits

from fakesift.domain.classes import GateOutcome
from fakesift.domain.errors import FakesiftError
from fakesift.domain.service import Split
from fakesift.learning.adapt import adapt
from fakesift.learning.appraisal import appraise
from fakesift.learning.gate import put_forward
from fakesift.models.archive import fingerprint, write_archive
from fakesift.models.memory import Memory, memory_from, with_memory
from fakesift.models.sketch import Case, Sketch
from fakesift.store.files import FileStore, bundle_of
from fakesift_services.loop.homework import Homework, training_cases
from fakesift_services.loop.summaries import members_of, summary_of

_NICENESS = 15


@dataclass(frozen=True)
class Candidate:
    """With no `version`, there was nothing to train on. The bundle itself is in the media store."""

    outcome: GateOutcome
    findings: dict[str, Any]
    version: str | None = None
    summary: dict[str, Any] | None = None


def make_candidate_gently(homework: Homework, media_url: str) -> Candidate | FakesiftError:
    """For a Ray worker of its own: on one core, below every scan. Ray would wrap an error that was raised."""
    os.nice(_NICENESS)
    try:
        with threadpool_limits(1):
            return make_candidate(homework, FileStore(media_url))
    except FakesiftError as error:
        return error


def make_candidate(homework: Homework, files: FileStore) -> Candidate:
    splits = homework.splits
    if splits is not None and not splits[Split.TRAINING]:
        return Candidate(GateOutcome.INSUFFICIENT_EVIDENCE, {"reasons": ["No label can be trained on yet."]})
    members = members_of(files, homework.live)
    memory = live = memory_from(members)
    outcome, findings = (
        GateOutcome.PROMOTE,
        dict[str, Any](reasons=["Only the thresholds changed, for the new budget."]),
    )
    if splits is not None:
        root = live if homework.root == homework.live else memory_from(members_of(files, homework.root))
        memory, outcome, findings = _retrained(homework, root, live)
    version = fingerprint(members := with_memory(members, memory, homework.budget))
    if not files.has(bundle_of(version)):
        with TemporaryDirectory() as folder:
            write_archive(members, path := Path(folder, "candidate"))
            files.write(bundle_of(version), path.read_bytes())
    return Candidate(outcome, findings, version, summary_of(members))


def _retrained(homework: Homework, root: Memory, live: Memory) -> tuple[Memory, GateOutcome, dict[str, Any]]:
    """Always from the root, so that a label which was overturned or erased leaves no trace in the next model."""
    assert homework.splits
    training, held_out, calibration = (homework.splits[split] for split in Split)
    taught = training_cases(training)
    trial = [Case(Sketch.from_bytes(one.sketch), one.label, one.group) for one in held_out]
    audits = [
        Case(Sketch.from_bytes(one.sketch), one.label, one.group, 1 / (one.audit_chance or 1)) for one in calibration
    ]
    adapted = adapt(root, taught, audits, list(map(Sketch.from_bytes, homework.unlabelled)), homework.triplet)
    adapted, ruling = put_forward(live, adapted, trial, homework.budget)
    # The items' own sketches stay in the database alone, where erasure finds them.
    memory = replace(adapted.memory, taught=root.taught, calibration=root.calibration)
    findings = {name: one for name, one in asdict(ruling).items() if name != "outcome"} | {
        "labels": {split: len(own) for split, own in homework.splits.items()},
        "weak_labels": adapted.weak_labels,
        "recalibrated": adapted.recalibrated,
        "held_out": {
            name: {modality: asdict(one) for modality, one in appraise(own, homework.budget, trial).items()}
            for name, own in (("live", live), ("candidate", memory))
        },
    }
    return memory, ruling.outcome, findings
