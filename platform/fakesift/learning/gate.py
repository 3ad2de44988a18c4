"""Whether a candidate model may replace the live one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fakesift.domain.classes import GateOutcome, Label, Modality
from fakesift.learning.adapt import Adapted, tempered
from fakesift.learning.metrics import RESAMPLES, Estimate
from fakesift.models.memory import Memory
from fakesift.models.sketch import Case, Floats
from fakesift.models.thresholds import Budget

LEAST_GROUPS_A_SIDE = 8  # Of real files and of fakes, in one modality
MOST_LOSS = 0.02  # Of recall on the reference
_GENTLER = (0.7, 0.5, 0.3)
_REALS_IN_RANGE = 10
_REVERSED_AUC = 0.25
_MOST_RISE = 0.15  # In mean log-odds. True labels gave at most 0.04, and 150 flipped ones of pictures at least 0.26.
_BOUNDS = (5, 95)  # Each is a one-sided 95% bound.


@dataclass(frozen=True)
class Comparison:
    """Recalls are means over all false-alarm rates up to `budget`. `gain` is the candidate's less the live model's."""

    modality: Modality | None
    reals: int
    fakes: int
    budget: float
    live: float
    candidate: float
    gain: Estimate


@dataclass(frozen=True)
class Ruling:
    outcome: GateOutcome
    reasons: list[str]
    new_items: Comparison | None
    reference: list[Comparison]


def gate(live: Memory, candidate: Memory, held_out: Sequence[Case], budget: Budget) -> Ruling:
    """Neither model may have learned from the groups of `held_out`. Both share a base, whose reference is used."""
    trials = _trials(live, candidate, held_out, budget)
    new = _compare(trials) if trials else None
    known = _trials(live, candidate, live.reference, budget)
    reference = [_compare([trial]) for trial in known]
    against, doubts = [], []
    if not new:
        doubts.append(
            f"The {len(held_out)} labels that are held out for the gate are too few: one modality needs "
            f"{LEAST_GROUPS_A_SIDE} unrelated real items and as many fakes."
        )
    elif new.gain.high < 0:
        against.append(f"It catches fewer of the new fakes: {_points(new.gain)}.")
    elif new.gain.low <= 0:
        doubts.append(f"Its gain on the new items could be chance: {_points(new.gain)}.")
    # Labels that are all wrong fool the gate's own share of them too.
    for trial in trials:
        if np.percentile(trial.resampled(1.0)[1:, 0], _BOUNDS[1]) < _REVERSED_AUC:
            against.append(f"The {trial.modality} labels nearly reverse the live model's scores. Check them.")
    for trial in known:
        if np.diff(trial.log_odds[:, ~trial.fake], axis=0).mean() > _MOST_RISE:
            against.append(f"It suspects known real {trial.modality} files more. Check the labels.")
    for one in reference:
        if one.gain.value <= -MOST_LOSS and one.gain.high < 0:
            against.append(f"It has forgotten known {one.modality} fakes: {_points(one.gain)}.")
        elif one.gain.low <= -MOST_LOSS:
            doubts.append(f"It may have forgotten known {one.modality} fakes: {_points(one.gain)}.")
    if against or doubts or not new:
        outcome = GateOutcome.REJECT if against else GateOutcome.INSUFFICIENT_EVIDENCE
        return Ruling(outcome, against + doubts, new, reference)
    reasons = [f"It catches more of the new fakes: {_points(new.gain)}.", "It still catches the known fakes."]
    return Ruling(GateOutcome.PROMOTE, reasons, new, reference)


def put_forward(live: Memory, adapted: Adapted, held_out: Sequence[Case], budget: Budget) -> tuple[Adapted, Ruling]:
    """The candidate, or a gentler one if that passes where only a doubt about the known fakes stood in its way."""
    first = ruling = gate(live, adapted.memory, held_out, budget)
    for strength in _GENTLER:
        gains = ruling.new_items and ruling.new_items.gain.low > 0
        if ruling.outcome is not GateOutcome.INSUFFICIENT_EVIDENCE or not gains:
            break
        ruling = gate(live, (gentler := tempered(adapted, strength)).memory, held_out, budget)
        if ruling.outcome is GateOutcome.PROMOTE:
            ruling.reasons.append(f"To be sure of that, its correction was cut to {strength:.0%}.")
            return gentler, ruling
    return adapted, first


def _points(gain: Estimate) -> str:
    return f"{100 * gain.value:+.1f} points of recall ({100 * gain.low:+.1f} to {100 * gain.high:+.1f})"


@dataclass(frozen=True)
class _Trial:
    """The cases of one modality. `log_odds` has a row for the live model and one for the candidate."""

    modality: Modality
    log_odds: Floats
    fake: NDArray[np.bool_]
    groups: NDArray[np.intp]
    budget: float

    def count(self, fake: bool) -> int:
        return len(set(self.groups[self.fake == fake]))

    def resampled(self, budget: float) -> Floats:
        """(1 + RESAMPLES, 2): both models' recalls as measured, and then on the same resamples of whole groups."""
        count, chance = self.groups.max() + 1, np.random.default_rng(0)
        # The Bayesian bootstrap, in which no resample lacks a side. A group counts once, however many files it has.
        draws = np.vstack([np.ones(count), chance.exponential(size=(RESAMPLES, count))])
        sides = 2 * self.groups + self.fake
        weights = draws[:, self.groups] / np.bincount(sides)[sides]
        return np.column_stack([_mean_recall(one, self.fake, weights, budget) for one in self.log_odds])


def _trials(live: Memory, candidate: Memory, cases: Sequence[Case], budget: Budget) -> list[_Trial]:
    trials = []
    for modality in Modality:
        own = [case for case in cases if case.sketch.modality is modality]
        reals, fakes = ({one.group for one in own if (one.label is Label.REAL) == real} for real in (True, False))
        if min(len(reals), len(fakes)) >= LEAST_GROUPS_A_SIDE:
            log_odds = np.array([memory.log_odds([case.sketch for case in own]) for memory in (live, candidate)])
            fake = np.array([case.label is not Label.REAL for case in own])
            groups = np.unique([case.group for case in own], return_inverse=True)[1]
            # With few real files, the review budget would rest on the one or two that score highest.
            reach = min(1, max(budget.review, _REALS_IN_RANGE / len(reals)))
            trials.append(_Trial(modality, log_odds, fake, groups, reach))
    return trials


def _mean_recall(log_odds: Floats, fake: NDArray[np.bool_], weights: Floats, budget: float) -> Floats:
    """A fake is caught at every false-alarm rate from the share of reals above it up to the budget."""
    order = np.argsort(-log_odds[~fake])
    above = np.cumsum(np.column_stack([np.zeros(len(weights)), weights[:, ~fake][:, order]]), axis=1)
    rates = above[:, np.searchsorted(-log_odds[~fake][order], -log_odds[fake], "right")] / above[:, -1:]
    return np.asarray(np.average((1 - rates / budget).clip(min=0), axis=1, weights=weights[:, fake]))


def _compare(trials: Sequence[_Trial]) -> Comparison:
    fakes = [trial.count(fake=True) for trial in trials]
    recalls = np.average([trial.resampled(trial.budget) for trial in trials], axis=0, weights=fakes)
    gains = recalls[:, 1] - recalls[:, 0]
    return Comparison(
        trials[0].modality if len(trials) == 1 else None,
        sum(trial.count(fake=False) for trial in trials),
        sum(fakes),
        max(trial.budget for trial in trials),
        float(recalls[0, 0]),
        float(recalls[0, 1]),
        Estimate(float(gains[0]), *np.percentile(gains[1:], _BOUNDS).tolist()),
    )
