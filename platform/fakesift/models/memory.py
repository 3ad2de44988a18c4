"""The part of a bundle that the learning loop reads and changes. It opens without torch or the rest of the model."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
from safetensors import numpy as tensors
from scipy.special import logsumexp

from fakesift.domain.classes import Label, Modality
from fakesift.media.parts import Kind
from fakesift.models.analyses import ANALYSES, BY_NAME, prior_log_odds
from fakesift.models.correction import Correction
from fakesift.models.sketch import Case, Floats, Sketch, pack_sketches, unit_rows, unpack_sketches
from fakesift.models.thresholds import Budget, Thresholds

Tails = dict[Modality, list[float]]  # As `Thresholds.at` reads them
_OF_THE_BASE, _OF_THE_TEAM = ("replay", "reference"), ("taught", "calibration")
_SKETCHES_AT_ONCE = 1000


@dataclass(frozen=True)
class Memory:
    """`replay` and `reference` are training files of different groups, with the log-odds that they got when held out.

    Retraining holds the first in place, and the gate measures on the second. `centroids` have one signature each, and
    a file is novel if it lies further than `usual_distances` from all. The rest is empty until a team adapts the model.
    """

    replay: Sequence[Case]
    reference: Sequence[Case]
    centroids: Sequence[Sketch]
    usual_distances: dict[Kind, float]
    base_tails: Tails
    own_tails: Tails = field(default_factory=dict)
    taught: Sequence[Case] = ()
    calibration: Sequence[Case] = ()
    corrections: dict[str, Correction] = field(default_factory=dict)  # By analysis

    @property
    def tails(self) -> Tails:
        return self.base_tails | self.own_tails

    def thresholds(self, budget: Budget) -> dict[Modality, Thresholds]:
        return {modality: Thresholds.at(tail, budget) for modality, tail in self.tails.items()}

    def lifts(self, sketches: Sequence[Sketch]) -> Floats:
        """(sketches, analyses): what the corrections add to `log_odds`."""
        lifts = np.zeros((len(sketches), len(ANALYSES)))
        for name, correction in self.corrections.items():
            kind, column = BY_NAME[name].learns_from, ANALYSES.index(BY_NAME[name])
            asked = [row for row, one in enumerate(sketches) if name in one.log_odds and kind in one.signatures]
            for start in range(0, len(asked), _SKETCHES_AT_ONCE):
                some = [sketches[row] for row in asked[start : start + _SKETCHES_AT_ONCE]]
                assert kind
                lift = correction(unit_rows(some, kind), np.array([one.log_odds[name] for one in some]))
                lifts[asked[start : start + _SKETCHES_AT_ONCE], column] = lift
        return lifts

    def log_odds(self, sketches: Sequence[Sketch]) -> Floats:
        """Of the `score` that a scan with this model gives each file."""
        own = _by_analysis([one.log_odds for one in sketches]) + self.lifts(sketches)
        highest = np.maximum(own, _by_analysis([one.elsewhere for one in sketches]))
        return np.asarray(logsumexp(highest + prior_log_odds(np.isfinite(highest)), axis=1))


def _by_analysis(log_odds: Sequence[Mapping[str, float]]) -> Floats:
    return np.array([[one.get(name, -np.inf) for name in BY_NAME] for one in log_odds]).reshape(-1, len(BY_NAME))


def with_memory(members: Mapping[str, bytes], memory: Memory, budget: Budget) -> dict[str, bytes]:
    """The members of a bundle that has this memory, and its thresholds for that budget."""
    thresholds = {modality: asdict(one) for modality, one in memory.thresholds(budget).items()}
    manifest = json.loads(members["manifest.json"]) | {"budget": asdict(budget), "thresholds": thresholds}
    return {**members, "manifest.json": json.dumps(manifest, indent=1).encode(), **memory_members(memory)}


def memory_members(memory: Memory) -> dict[str, bytes]:
    facts = {name: getattr(memory, name) for name in ("usual_distances", "base_tails", "own_tails")}
    weights = {name: np.ascontiguousarray(one.weights) for name, one in memory.corrections.items()}
    members = {
        "memory/centroids.safetensors": pack_sketches(memory.centroids, signs_only=True),
        "memory/corrections.safetensors": tensors.save(weights),
    }
    for role in (*_OF_THE_BASE, *_OF_THE_TEAM):
        cases = getattr(memory, role)
        facts[role] = [(case.label, case.group, case.weight) for case in cases]
        sketches = [case.sketch for case in cases]
        members[f"memory/{role}.safetensors"] = pack_sketches(sketches, signs_only=role in _OF_THE_BASE)
    return members | {"memory/facts.json": json.dumps(facts).encode()}


def memory_from(members: Mapping[str, bytes]) -> Memory:
    facts = json.loads(members["memory/facts.json"])
    replay, reference, taught, calibration = (
        [
            Case(sketch, Label(label), *rest)
            for sketch, (label, *rest) in zip(
                unpack_sketches(members[f"memory/{role}.safetensors"]), facts[role], strict=True
            )
        ]
        for role in (*_OF_THE_BASE, *_OF_THE_TEAM)
    )
    base_tails, own_tails = (
        {Modality(modality): tail for modality, tail in facts[name].items()} for name in ("base_tails", "own_tails")
    )
    weights = tensors.load(members["memory/corrections.safetensors"])
    return Memory(
        replay,
        reference,
        unpack_sketches(members["memory/centroids.safetensors"]),
        {Kind(kind): distance for kind, distance in facts["usual_distances"].items()},
        base_tails,
        own_tails,
        taught,
        calibration,
        {name: Correction(weights[name]) for name in BY_NAME if name in weights},
    )
