"""Adapting a model with a team's labels. The base stays as it is, and a correction is fitted on top of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from fakesift.domain.classes import Label, Modality
from fakesift.learning.calibrate import fit_tail
from fakesift.learning.fit_correction import fit_correction
from fakesift.learning.weak_labels import spread_labels
from fakesift.models.analyses import ANALYSES
from fakesift.models.memory import Memory
from fakesift.models.sketch import Case, Sketch

LEAST_REALS_FOR_THRESHOLDS = 300
MOST_WEIGHT_A_GROUP = 20  # In files
_TOP_SHARE = 0.1


@dataclass(frozen=True)
class Adapted:
    """`recalibrated` are the modalities whose thresholds now come from the team's own real files."""

    memory: Memory
    weak_labels: int
    recalibrated: list[Modality]


def adapt(
    base: Memory,
    taught: Sequence[Case],
    calibration: Sequence[Case] = (),
    unlabelled: Sequence[Sketch] = (),
    triplet: bool = False,
) -> Adapted:
    """The new cases join those that `base` was taught before. Given `unlabelled` files, it spreads weak labels to them.

    The `calibration` cases teach nothing, and are weighted to stand for the team's traffic.
    """
    relabelled = {_identity(case) for case in (*taught, *calibration)}
    taught, calibration = (
        [*(case for case in earlier if _identity(case) not in relabelled), *later]
        for earlier, later in ((base.taught, taught), (base.calibration, calibration))
    )
    sizes = Counter(case.group for case in taught)
    lessons = [replace(case, weight=case.weight * min(1, MOST_WEIGHT_A_GROUP / sizes[case.group])) for case in taught]
    weak = spread_labels(taught, unlabelled)
    fitted = {analysis.name: fit_correction(analysis, [*weak, *lessons], base.replay, triplet) for analysis in ANALYSES}
    corrections = {name: one for name, one in fitted.items() if one}
    return _calibrated(replace(base, taught=taught, calibration=calibration, corrections=corrections), len(weak))


def tempered(adapted: Adapted, strength: float) -> Adapted:
    corrections = {name: one.tempered(strength) for name, one in adapted.memory.corrections.items()}
    return _calibrated(replace(adapted.memory, corrections=corrections), adapted.weak_labels)


def _calibrated(memory: Memory, weak_labels: int) -> Adapted:
    own = {modality: tail for modality in memory.tails if (tail := _own_tail(memory, modality))}
    tails = {modality: _raised_tail(memory, modality) for modality in memory.tails} | own
    return Adapted(replace(memory, own_tails=tails), weak_labels, list(own))


def effective_count(cases: Sequence[Case]) -> float:
    """How many independent, equally weighted files would say as much (Kish's, over groups)."""
    weights = np.bincount(np.unique([one.group for one in cases], return_inverse=True)[1], [c.weight for c in cases])
    return float(weights.sum() ** 2 / np.square(weights).sum()) if cases else 0.0


def _identity(case: Case) -> bytes:
    return b"".join(signature.tobytes() for signature in case.sketch.signatures.values())


def reals_of(cases: Sequence[Case], modality: Modality) -> list[Case]:
    return [case for case in cases if (case.label, case.sketch.modality) == (Label.REAL, modality)]


def _own_tail(memory: Memory, modality: Modality) -> list[float] | None:
    reals = reals_of(memory.calibration, modality)
    if not reals or (count := round(effective_count(reals))) < LEAST_REALS_FOR_THRESHOLDS:
        return None
    scores = expit(memory.log_odds([case.sketch for case in reals]))
    return fit_tail(scores, count, np.array([case.weight for case in reals]))


def _raised_tail(memory: Memory, modality: Modality) -> list[float]:
    """The base's thresholds, raised as far as the correction raises the most suspect real files of the reference."""
    if not (reals := [case.sketch for case in reals_of(memory.reference, modality)]):
        return memory.base_tails[modality]
    top = max(1, round(_TOP_SHARE * len(reals)))
    before, after = (np.sort(one.log_odds(reals))[-top:].mean() for one in (replace(memory, corrections={}), memory))
    if after <= before:
        return memory.base_tails[modality]
    return list(map(float, expit(logit(memory.base_tails[modality]) + after - before)))
