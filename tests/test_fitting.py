"""The statistics, on made-up features whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics

from fakesift.learning import fit_head as head_module
from fakesift.learning.calibrate import fit_tail
from fakesift.learning.examples import Examples, balanced_weights
from fakesift.learning.fit_ensemble import fit_ensemble
from fakesift.learning.fit_head import HeadSettings, fit_head
from fakesift.learning.fit_hmm import fit_hmm
from fakesift.learning.folds import choose_folds, collection_folds, group_folds
from fakesift.learning.metrics import Outcomes, measure
from fakesift.models.ensemble import Calibration
from fakesift.models.thresholds import Budget, Thresholds

SETTINGS = HeadSettings(directions=40, ridge=0.03, blind_to_real_collections=True)


def examples_of(count):
    labels = np.where(np.arange(count) % 2, "ai_generated", "real")
    return Examples(labels, np.full(count, ""), np.arange(count), np.arange(count) % 5, np.ones(count))


def vectors_of(examples, seed, shift=0.5):
    noise = np.random.default_rng(seed).normal(size=(len(examples), 40))
    return (noise + shift * (examples.labels != "real")[:, None]).astype(np.float16)


def test_held_out_outputs_equal_those_of_the_stored_head_that_never_learned_from_the_fold():
    examples = examples_of(400)
    examples = replace(examples, collections=examples.folds.astype(str))
    vectors, out = vectors_of(examples, 0), examples.folds == 2

    without, held_out = fit_head(
        vectors, replace(examples, weights=np.where(out, 0.0, 1)), replace(SETTINGS, directions=12)
    )

    assert without.ignored.shape == (12, 3)
    assert without(vectors[out]) == pytest.approx(held_out[out], abs=1e-3)
    assert metrics.roc_auc_score(examples.labels != "real", held_out[:, 0]) > 0.9


@pytest.mark.parametrize("files_per_fit", [8000, 70])
def test_labels_of_a_fold_do_not_reach_its_held_out_outputs(monkeypatch, files_per_fit):
    monkeypatch.setattr(head_module, "MAX_ROWS_PER_FIT", files_per_fit)
    examples = examples_of(400)
    examples = replace(examples, collections=examples.folds.astype(str))
    vectors, out = vectors_of(examples, 0), examples.folds == 2
    relabelled = replace(examples, labels=np.where(out, np.roll(examples.labels, 1), examples.labels))

    (_, held_out), (_, held_out_relabelled) = (fit_head(vectors, one, SETTINGS) for one in (examples, relabelled))

    assert held_out_relabelled[out] == pytest.approx(held_out[out], abs=1e-5)
    assert metrics.roc_auc_score(examples.labels != "real", held_out[:, 0]) > 0.9


def test_head_finds_nothing_in_noise():
    examples = examples_of(1000)

    _, held_out = fit_head(vectors_of(examples, 0, shift=0), examples, SETTINGS)

    assert metrics.roc_auc_score(examples.labels != "real", held_out[:, 0]) == pytest.approx(0.5, abs=0.07)


def test_hmms_tell_classes_apart_by_the_order_of_their_steps_alone():
    examples, draw = examples_of(60), np.random.default_rng(0)
    steady = [np.repeat(draw.permutation([-3, 0, 3]), 6)[:, None] + draw.normal(size=(18, 2)) for _ in range(60)]
    sequences = [
        np.float16(one if label == "real" else draw.permutation(one))
        for one, label in zip(steady, examples.labels, strict=True)
    ]

    _, held_out = fit_hmm(sequences, examples)

    assert metrics.roc_auc_score(examples.labels != "real", held_out[:, 0]) > 0.95


def test_head_that_is_missing_or_worse_than_chance_moves_nothing():
    examples, draw = examples_of(200), np.random.default_rng(0)
    fake = examples.labels != "real"
    columns = {
        "head": draw.normal(fake, 1),
        "backwards": draw.normal(~fake, 1),
        "rare": np.where(draw.random(200) < 0.5, draw.normal(fake, 1), np.nan),
    }

    ensemble, held_out = fit_ensemble(columns, list(columns), examples)

    assert np.isfinite(held_out).all()
    assert ensemble.start.slopes["backwards"] == 0 < ensemble.start.slopes["rare"]
    assert ensemble.start.terms({"head": np.zeros(1)})["rare"] == 0


def test_ensemble_is_calibrated_uses_a_second_input_and_explains_itself():
    examples, draw = examples_of(6000), np.random.default_rng(0)
    fake = examples.labels != "real"
    columns = {"head": draw.normal(fake, 1), "hint": draw.normal(fake, 1), "noise": draw.normal(size=6000)}

    ensemble, held_out = fit_ensemble(columns, ["head"], examples)

    assert metrics.roc_auc_score(fake, held_out) > metrics.roc_auc_score(fake, columns["head"]) + 0.02
    assert fake[expit(held_out) > 0.8].mean() == pytest.approx(expit(held_out)[expit(held_out) > 0.8].mean(), abs=0.04)
    shares = ensemble.contributions(columns)
    assert np.ptp(replace(ensemble, calibration=Calibration()).log_odds(columns) - sum(shares.values())) < 1e-9
    assert shares["head"].std() > shares["hint"].std() > 5 * shares["noise"].std()


@pytest.mark.parametrize("files", [10, 40, 150, 2000])
def test_thresholds_keep_the_budget_on_new_files_however_few_set_them(files):
    draw, rates = np.random.default_rng(0), []
    for _ in range(300):
        thresholds = Thresholds.at(fit_tail(expit(draw.normal(size=files)), files), Budget())
        new = expit(draw.normal(size=3000))
        rates.append([(new > thresholds.flag).mean(), (new > thresholds.review).mean()])

    flagged, queued = np.mean(rates, axis=0)
    assert 0.002 < flagged < 0.012
    assert 0.015 < queued < 0.055


@given(
    st.lists(st.tuples(st.sampled_from(["real", "cloned"]), st.integers(0, 12), st.sampled_from("abcd")), min_size=1)
)
def test_folds_keep_groups_whole_and_every_class_in_training(rows):
    labels, groups, collections = map(np.array, zip(*rows, strict=True))

    for folds in (collection_folds(labels, groups, collections), group_folds(labels, groups)):
        if folds is not None:
            assert all(len(set(folds[groups == group])) == 1 for group in groups)
            assert all(set(labels[folds != fold]) == set(labels) for fold in folds)


def test_weights_balance_classes_and_large_collections():
    labels = np.array(["real"] * 1200 + ["cloned"] * 30)
    collections = np.array(["big"] * 1000 + ["small"] * 230)

    weights = balanced_weights(labels, collections, np.arange(1230))

    assert weights[:1200].sum() == pytest.approx(weights[1200:].sum())
    assert weights[:1000].sum() == pytest.approx(weights[1000:1200].sum())


def outcomes_of(fake, scores, groups=None):
    groups = np.arange(len(fake)) if groups is None else groups
    decisions = np.where(scores > 0.7, "flag", "clear")
    return Outcomes(np.where(fake, "cloned", "real"), scores, decisions, groups, *np.full((2, len(fake)), ""))


def test_figures_agree_with_scikit_learn():
    fake = np.arange(300) % 3 == 0
    scores = expit(np.random.default_rng(0).normal(fake * 1.5)).round(1)  # Rounded, for ties.

    figures = measure(outcomes_of(fake, scores), 0.05)

    accused, caught, _ = metrics.roc_curve(fake, scores, drop_intermediate=False)
    assert figures.auc.value == pytest.approx(metrics.roc_auc_score(fake, scores))
    assert figures.recall_at_budget.value == pytest.approx(caught[accused <= 0.05].max())
    for name in ("accuracy", "precision", "recall", "f1"):
        estimate = getattr(figures, name)
        assert estimate.value == pytest.approx(getattr(metrics, f"{name}_score")(fake, scores > 0.7))
        assert estimate.low < estimate.value < estimate.high


def test_copies_within_a_group_do_not_narrow_an_interval():
    fake = np.arange(40) % 2 == 0
    scores = expit(np.random.default_rng(0).normal(fake))

    once = measure(outcomes_of(fake, scores), 0.01).auc
    tenfold = measure(outcomes_of(fake.repeat(10), scores.repeat(10), np.arange(40).repeat(10)), 0.01).auc

    assert (tenfold.low, tenfold.high) == pytest.approx((once.low, once.high))


def test_no_false_alarm_in_20_files_is_not_certainty():
    figures = measure(outcomes_of(np.zeros(20, bool), np.zeros(20)), 0.01)

    assert (figures.reals_flagged.value, figures.reals_flagged.high) == (0, pytest.approx(0.168, abs=0.001))
    assert figures.auc is figures.recall is figures.f1 is None


def test_recordings_of_one_source_do_not_keep_picture_collections_from_being_held_out():
    labels, modalities = np.array(["real", "ai_generated"] * 12), np.repeat(["image", "audio"], 12)
    collections = np.array([*"abcd" * 3, *"ef" * 6])

    folds, held_out_by = choose_folds(labels, np.arange(24), collections, modalities)

    assert held_out_by.startswith("collection for pictures")
    assert [len(set(folds[collections == name])) for name in "abcdef"] == [1, 1, 1, 1, 5, 5]


def test_few_collections_of_one_class_each_are_held_out_in_pairs():
    labels, collections = np.array(["real", "ai_generated"] * 12), np.array([*"abcdef" * 4])

    folds, held_out_by = choose_folds(labels, np.arange(24), collections, np.full(24, "image"))

    assert held_out_by == "collection"
    assert [(labels[folds == fold] == "real").mean() for fold in set(folds)] == [0.5] * 3
