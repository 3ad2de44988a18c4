"""Selection, adaptation, drift and the gate, on sketches whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from fakesift import Label, Modality
from fakesift.domain.classes import Strategy
from fakesift.learning import selection
from fakesift.learning.adapt import adapt
from fakesift.learning.audit_rates import audit_rates
from fakesift.learning.drift import find_drift
from fakesift.learning.gate import gate, put_forward
from fakesift.learning.maps import map_by_class
from fakesift.learning.selection import select
from fakesift.models.memory import memory_from, memory_members
from fakesift.models.sketch import Sketch
from fakesift.models.thresholds import Budget
from sketches import base_memory, sketches_of, traffic


@pytest.fixture(scope="module")
def base():
    return base_memory()


def auc(memory, cases):
    return roc_auc_score([one.label != "real" for one in cases], memory.log_odds(sketches_of(cases)))


def flagged(memory, cases, budget=None):
    limit = memory.thresholds(budget or Budget())[Modality.IMAGE].flag
    return np.mean(expit(memory.log_odds(sketches_of(cases))) > limit)


def flipped(cases):
    return [replace(one, label=Label.AI_GENERATED if one.label == "real" else Label.REAL) for one in cases]


@pytest.mark.parametrize("reals", [0, 15])
@pytest.mark.parametrize("triplet", [False, True])
def test_few_labels_of_one_class_or_two_teach_a_new_generator_and_nothing_is_forgotten(base, reals, triplet):
    memory = adapt(base, traffic(1, reals, new=10), triplet=triplet).memory

    new, known = traffic(2, 300, new=100), traffic(3, 1000, known=300)
    assert (auc(base, new) < 0.6, auc(memory, new) > 0.95) == (True, True)
    assert auc(memory, known) > auc(base, known) - 0.005
    assert flagged(memory, known[:1000]) <= flagged(base, known[:1000]) + 0.005


def test_adapting_again_keeps_earlier_labels_and_takes_a_changed_one(base):
    first = adapt(base, taught := traffic(1, 0, new=10)).memory
    first = memory_from(memory_members(first))

    more, corrected = adapt(first, traffic(2, 10)).memory, adapt(first, flipped(taught)).memory

    new = traffic(3, 100, new=50)
    assert (len(more.taught), auc(more, new) > 0.95) == (20, True)
    assert (len(corrected.taught), auc(corrected, new) < 0.6) == (10, True)


def test_copies_of_one_file_teach_no_more_than_it_does(base):
    one, probe = traffic(1, 0, new=1), sketches_of(traffic(2, 0, new=20))

    once, often = (adapt(base, cases).memory.log_odds(probe) for cases in (one, one * 15))

    assert often == pytest.approx(once, abs=0.01)


@pytest.mark.parametrize(
    ("reals", "weights", "reset"), [(299, [1], False), (400, [1], True), (400, [1, 1, 1, 30], False)]
)
def test_thresholds_are_reset_only_from_an_effective_300_real_items(base, reals, weights, reset):
    rough = [
        replace(
            one, sketch=replace(one.sketch, log_odds={"picture": 2 + one.sketch.log_odds["picture"]}), weight=weight
        )
        for one, weight in zip(traffic(1, reals), weights * reals, strict=False)
    ]

    adapted = adapt(base, [], rough)

    assert (adapted.recalibrated == ["image"], flagged(adapted.memory, rough) <= 0.01) == (reset, reset)


def test_weak_labels_spread_within_a_cluster_and_are_not_kept(base):
    adapted = adapt(base, taught := traffic(1, 0, new=12), unlabelled=sketches_of(traffic(2, 100, new=30)))

    assert (10 <= adapted.weak_labels <= 30, adapted.memory.taught) == (True, taught)


def test_triplet_embedding_parts_the_classes(base):
    cases = traffic(1, 50, known=50)

    across = map_by_class(base, [], sketches_of(cases))[:, 0]

    assert abs(roc_auc_score([one.label == "real" for one in cases], across) - 0.5) > 0.49


def test_default_selection_covers_the_novel_cluster_and_beats_chance(base):
    pool, test = traffic(1, 490, new=10), traffic(2, 200, new=100)

    picks, drawn = select(base, sketches_of(pool), 12), select(base, sketches_of(pool), 20, strategy=Strategy.RANDOM)
    picks += select(adapt(base, [pool[pick.index] for pick in picks]).memory, sketches_of(pool), 8)

    assert any("novel" in pick.reason for pick in picks[:10] if pool[pick.index].label == "ai_generated")
    mixed, random = (auc(adapt(base, [pool[pick.index] for pick in one]).memory, test) for one in (picks, drawn))
    assert mixed > max(0.9, random)


@settings(max_examples=25)
@given(
    st.lists(st.integers(0, 24), max_size=40),
    st.sets(st.integers(0, 24)),
    st.integers(1, 30),
    st.sampled_from(Strategy),
)
def test_selection_has_no_duplicate_and_nothing_labelled(base, numbers, labelled, count, strategy):
    files = sketches_of(traffic(1, 25))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "SHORTLIST", 16)
        picks = select(base, [files[one] for one in numbers], count, [files[one] for one in labelled], strategy)

    chosen = [numbers[pick.index] for pick in picks]
    assert len(set(chosen) - labelled) == len(chosen) == min(count, len(set(numbers) - labelled))


def test_same_traffic_seldom_drifts(base):
    pairs = ((sketches_of(traffic(seed + one, 60, 2)) for one in (0, 100)) for seed in range(100))

    assert sum(find_drift(base, *pair)[0].drifted for pair in pairs) <= 5


def test_new_generator_is_found_with_its_items(base):
    (drift,) = find_drift(base, sketches_of(traffic(1, 300)), sketches_of(traffic(2, 280, new=20)))

    assert (drift.drifted, drift.p_value <= 0.02, drift.features) == (True, True, [])
    assert np.mean([row >= 280 for row in drift.clusters[0].members]) > 0.8


def test_drifting_feature_is_named(base):
    brighter = [
        replace(one, numbers={"brightness": one.numbers["brightness"] + 0.5}) for one in sketches_of(traffic(2, 80))
    ]

    (drift,) = find_drift(base, sketches_of(traffic(1, 80)), brighter)

    assert (drift.drifted, [one.feature for one in drift.features], drift.auc > 0.7) == (True, ["brightness"], True)


def test_identical_windows_and_a_viral_file_are_no_drift_and_too_few_is_said(base):
    old, new = sketches_of(traffic(1, 80)), sketches_of(traffic(2, 80))
    viral = sketches_of(traffic(3, 0, new=1)) * 60

    found = [find_drift(base, old, one)[0] for one in (old, new + viral, new[:10] + viral, [])]

    assert [one.drifted for one in found] == [False, False, None, None]
    assert ("Too few" in found[2].summary, found[2].new_items, found[2].p_value) == (True, 11, None)


@pytest.mark.parametrize(
    ("taught", "held_out", "outcome"),
    [
        (traffic(1, 40, 5, 20), traffic(2, 30, 5, 15), "promote"),
        (flipped(traffic(1, 40, 20, 20)), traffic(2, 30, 15, 15), "reject"),
        (flipped(traffic(1, 40, 20)), flipped(traffic(2, 30, 15)), "reject"),
        (traffic(1, 4, 0, 3), traffic(2, 2, 0, 1), "insufficient_evidence"),
        (traffic(1, 40, 5, 20), traffic(2, 5, 0, 5), "insufficient_evidence"),
        ([], traffic(2, 30, 5, 15), "insufficient_evidence"),
        (
            traffic(1, 40, 5, 20),
            [replace(one, group=one.label) for one in traffic(2, 30, 5, 15)],
            "insufficient_evidence",
        ),
    ],
    ids=["gain", "flipped", "all flipped", "ten labels", "ten held out", "no change", "two groups"],
)
def test_gate(base, taught, held_out, outcome):
    _, ruling = put_forward(base, adapt(base, taught), held_out, Budget())

    assert ruling.outcome == outcome, ruling.reasons


def test_gate_rejects_flipped_labels_on_which_the_live_model_has_no_opinion(base):
    taught, held_out = (flipped(traffic(seed, 600, new=30)) for seed in (1, 2))

    _, ruling = put_forward(base, adapt(base, taught), held_out, Budget())

    assert (ruling.outcome, any("suspects known real" in one for one in ruling.reasons)) == ("reject", True)


def test_gate_rejects_a_gain_that_costs_the_known_fakes(base):
    taught = traffic(1, 20, new=20) + flipped(traffic(2, 0, known=60))
    forgetful = adapt(replace(base, replay=[]), taught).memory

    ruling = gate(base, forgetful, traffic(3, 30, new=15), Budget())

    assert (ruling.outcome, ruling.new_items.gain.low > 0, "forgotten" in ruling.reasons[0]) == ("reject", True, True)


@settings(max_examples=10)
@given(st.integers(0, 999), st.integers(0, 40), st.integers(0, 20), st.integers(1, 4))
def test_gate_promotes_no_equal_nor_both_of_two_and_is_not_swayed_by_copies(base, seed, reals, fakes, copies):
    other, held_out = adapt(base, traffic(seed, 10, new=10)).memory, traffic(seed + 1, reals, new=fakes)

    def outcome(live, candidate, cases=held_out):
        return gate(live, candidate, cases, Budget()).outcome

    assert outcome(other, other) == "insufficient_evidence"
    assert (outcome(base, other), outcome(other, base)) != ("promote", "promote")
    assert outcome(base, other) != "promote" or min(reals, fakes) >= 8
    assert outcome(base, other, held_out + copies * held_out[reals:]) == outcome(base, other)


def test_audit_intervals_cover_the_traffics_true_rates():
    chance, covered = np.random.default_rng(0), []
    for _ in range(200):
        fake = chance.random(20_000) < 0.02
        flag = chance.random(20_000) < np.where(fake, 0.5, 0.01)
        chances = np.where(flag, 0.25, 0.01)
        drawn = np.flatnonzero(chance.random(20_000) < chances)
        rates = audit_rates([("flag" if flag[row] else "clear", fake[row], chances[row]) for row in drawn])
        truths = (rates.precision, fake[flag].mean()), (rates.false_alarm_rate, flag[~fake].mean())
        covered.append([estimate.low <= truth <= estimate.high for estimate, truth in truths])

    assert np.mean(covered, axis=0).min() >= 0.93
    assert audit_rates([]).precision is None


@given(st.integers(0, 1000), st.none() | st.integers(0, 2**64 - 1))
def test_sketch_survives_storage(seed, perceptual_hash):
    sketch = replace(traffic(seed, 1)[0].sketch, perceptual_hash=perceptual_hash, elsewhere={"picture": 0.1})

    np.testing.assert_equal(vars(Sketch.from_bytes(sketch.to_bytes())), vars(sketch))
