"""Passages and their pooling, on made-up scores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fakesift.media.parts import Place
from fakesift.models.passages import PASSAGE_S, Pooling, passages_of

FLAG = 2.326  # The top 1% of real files, whose log-odds are standard normal here


def apart(count):
    return [[row] for row in range(count)]


@given(st.lists(st.tuples(st.integers(0, 2), st.floats(0, 60)), min_size=1))
def test_passages_cover_every_part_and_stay_short_and_on_one_track(parts):
    places = [Place(track, start_s, start_s + 1) for track, start_s in sorted(parts, key=lambda part: part[1])]

    passages = passages_of(places)

    assert {row for rows in passages for row in rows} == set(range(len(places)))
    assert all(len({places[row].track for row in rows}) == 1 for rows in passages)
    assert all(places[rows[-1]].start_s - places[rows[0]].start_s <= PASSAGE_S for rows in passages)


def test_slide_is_a_passage_of_its_own():
    assert passages_of([Place(0, 0, 4), Place(0, 4, 8), Place(0, 8, 18), Place(0, 18, 22)]) == [[0, 1], [2], [3]]


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=40), st.floats(0, 3))
def test_pooled_score_lies_between_the_mean_and_the_highest(scores, spread):
    pooled = Pooling(spread)(np.array(scores), apart(len(scores))).max()

    assert np.mean(scores) - 1e-9 <= pooled <= max(scores)


@pytest.mark.parametrize("count", [1, 2, 10, 100])
@pytest.mark.parametrize("shared", [0, 0.5, 0.9])
def test_many_real_passages_are_flagged_no_more_often_than_one(count, shared):
    draw = np.random.default_rng(0)
    files = draw.normal(0, shared**0.5, (3000, 1)) + draw.normal(0, (1 - shared) ** 0.5, (3000, count))

    assert np.mean([Pooling(1)(scores, apart(count)).max() > FLAG for scores in files]) < 0.015


def test_passage_that_stands_out_keeps_the_score_that_it_has_alone():
    scores = np.random.default_rng(0).normal(0, 0.4, 60)
    scores[17] = 2.5

    assert Pooling(1)(scores, apart(60)).max() == 2.5


def test_file_that_is_half_fake_is_flagged():
    assert Pooling(1)(np.repeat([-1.0, 3.5], 30), apart(60)).max() > FLAG
