import io
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from clips import movie, parts_of, portrait, recording, speech, swaying
from fakesift import Label, Modality
from fakesift.learning.augment import Augmentation
from fakesift.learning.augment_picture import EDITS
from fakesift.learning.graphics import draw_graphic
from fakesift.learning.labels import LabelledFile
from fakesift.learning.plan import plan_lessons
from fakesift.learning.settings import TrainingSettings
from fakesift.media.parts import Kind
from pictures import encoded, photograph


def copy_of(content, view):
    return view(io.BytesIO(content), "abc")


@given(st.integers(0, 10**6), st.booleans(), st.integers(64, 400), st.integers(64, 400))
def test_copy_of_a_picture_is_repeatable_and_differs(seed, edited, width, height):
    original = encoded(photograph().resize((width, height)), "BMP")

    first, second = (copy_of(original, Augmentation(seed, edited)) for _ in range(2))

    assert first == second
    assert Image.open(io.BytesIO(first)).format in ("JPEG", "WEBP")


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.booleans())
def test_copy_of_a_recording_is_repeatable_and_finds_the_speech(seed, edited):
    original = recording(np.concatenate([np.zeros(200_000), speech(3)]))

    first, second = (parts_of(copy_of(original, Augmentation(seed, edited)), Kind.SPEECH)[1] for _ in range(2))

    assert np.array_equal(first[0].samples, second[0].samples)


@pytest.mark.parametrize("seed", range(3))
def test_copy_of_a_video_is_upright_and_keeps_its_face_and_sound(seed):
    sideways = (picture.rotate(-90, expand=True) for picture in swaying(portrait(), 5))
    original = movie(sideways, [speech(5)], container="mp4", prepare=lambda video: video.set_display_rotation(90))

    facts, parts = parts_of(copy_of(original, Augmentation(seed)), *Kind)

    assert (facts.duration_s, facts.lost) == (pytest.approx(3, abs=0.3), {})
    assert {part.kind for part in parts} == set(Kind)


def test_plan_blends_only_real_pictures_and_adds_voices_only_to_stock_voices():
    def plan(*members):
        files = [LabelledFile(Path(str(number)), label) for number, (label, _) in enumerate(members * 10)]
        return list(plan_lessons(files, [modality for _, modality in members * 10], TrainingSettings(views=1)))

    faces = plan((Label.REAL, Modality.IMAGE), (Label.DEEPFAKE, Modality.IMAGE))
    stock, cloned = (
        plan((Label.REAL, Modality.AUDIO), (label, Modality.AUDIO)) for label in (Label.AI_GENERATED, Label.CLONED)
    )

    assert [(one.file, one.label) for one in faces if one.is_self_blend] == [(n, "deepfake") for n in range(0, 20, 2)]
    (voice,) = (one for one in stock if one.file is None)
    assert parts_of(voice.job.source.read_bytes(), Kind.SPEECH)[1]
    assert len(cloned) == 20


@pytest.mark.parametrize("edit", EDITS)
def test_each_edit_varies_with_its_seed(edit):
    original = photograph().resize((160, 120))

    assert len({edit(original, Random(seed)).tobytes() for seed in range(40)}) > 20


def test_graphics_are_repeatable_pictures_with_something_on_them():
    drawn = [draw_graphic(seed) for seed in range(10)]

    assert drawn[3] == draw_graphic(3)
    assert all(len(Image.open(io.BytesIO(one)).getcolors(10**6)) > 20 for one in drawn)
