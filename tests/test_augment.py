import io
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fakesift.learning.augment import EDITS, Augmentation
from fakesift.learning.graphics import draw_graphic
from pictures import photograph


@given(st.integers(0, 10**6), st.booleans(), st.integers(64, 400), st.integers(64, 400))
def test_copy_is_repeatable_and_leaves_the_original_alone(seed, edited, width, height):
    original = photograph().resize((width, height))
    before = original.tobytes()

    first, second = (Augmentation(seed, edited)(original, "hash") for _ in range(2))

    assert (first.mode, first.tobytes()) == ("RGB", second.tobytes())
    assert original.tobytes() == before != first.tobytes()


@pytest.mark.parametrize("edit", EDITS)
def test_each_edit_varies_with_its_seed(edit):
    original = photograph().resize((160, 120))

    assert len({edit(original, Random(seed)).tobytes() for seed in range(40)}) > 20


def test_graphics_are_repeatable_pictures_with_something_on_them():
    drawn = [draw_graphic(seed) for seed in range(10)]

    assert drawn[3] == draw_graphic(3)
    assert all(len(Image.open(io.BytesIO(one)).getcolors(10**6)) > 20 for one in drawn)
