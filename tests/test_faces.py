import numpy as np
import pytest
from facenet_pytorch import MTCNN
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from clips import movie, parts_of, portrait, side_by_side, speech, swaying
from fakesift.features.temporal import signals
from fakesift.learning.self_blend import self_blend
from fakesift.media.faces import find_faces
from fakesift.media.parts import Kind, Motion, Place
from pictures import encoded, photograph


def test_box_and_landmarks_agree_with_the_librarys_own_driver():
    boxes, _, landmarks = MTCNN().detect(portrait(), landmarks=True)

    (face,) = find_faces(portrait())

    assert face.box == pytest.approx(boxes[0].astype(float), abs=7)
    assert face.landmarks == pytest.approx(landmarks[0].astype(float), abs=7)


def test_every_face_in_a_crowd_is_found_largest_first():
    crowd = photograph().resize((1280, 720))
    for number, width in enumerate([130, 150, 170, 200, 256, 330]):
        crowd.paste(ImageOps.contain(portrait(), (width, 999)), (number % 3 * 420, number // 3 * 330))

    heights = [face.box[3] - face.box[1] for face in find_faces(crowd)]

    assert len(heights) == 6
    assert heights == sorted(heights, reverse=True)


def test_crop_is_alike_however_tightly_the_picture_was_cut():
    (face,) = find_faces(portrait())
    tight = portrait().crop(face.square(portrait().size))

    (again,) = find_faces(tight)

    assert np.abs(np.asarray(again.crop(tight), float) - face.crop(portrait())).mean() < 20


@settings(max_examples=25)
@given(st.integers(1, 900), st.integers(1, 900))
def test_picture_of_any_shape_without_people_has_no_face(width, height):
    assert find_faces(photograph(0).resize((width, height))) == []


@pytest.mark.parametrize("mode", ["L", "RGBA", "P"])
def test_box_is_in_displayed_pixels_of_a_large_sideways_picture(mode):
    (face,) = find_faces(portrait())
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = portrait().resize((1536, 1800)).transpose(Image.Transpose.ROTATE_90).convert(mode)

    _, (crop,) = parts_of(encoded(stored, exif=exif, compress_level=1), Kind.FACE)

    assert crop.place.box == pytest.approx(6 * face.box, abs=60)


def test_two_faces_keep_a_track_each_and_are_followed_frame_by_frame():
    content = movie(swaying(side_by_side(portrait(), portrait(swapped=True)), 6, 25), [speech(6)], rate=25)

    _, parts = parts_of(content, Kind.FACE, Kind.MOTION)

    crops, motions = ([part for part in parts if part.kind is kind] for kind in (Kind.FACE, Kind.MOTION))
    assert len(crops) == 12
    assert len({(crop.place.track, crop.place.box[0] > 256) for crop in crops}) == 2
    assert len({motion.place.track for motion in motions}) == 2
    assert all(motion.patches[..., 0].std(axis=0).mean() < 8 and motion.loudness.std() > 0.01 for motion in motions)


def test_cut_ends_the_following_of_a_face():
    pictures = [*swaying(portrait(), 1.6), *swaying(photograph().resize((256, 300)), 2)]

    _, (motion,) = parts_of(movie(pictures), Kind.MOTION)

    assert motion.times_s[-1] == pytest.approx(1.5)


def test_sound_explains_a_mouth_only_when_they_move_together():
    times_s = np.arange(50) / 25
    opening = (1 + np.sin(9 * times_s)) / 2
    patches = np.full((50, 64, 64, 3), 150, np.uint8)
    patches[:, 46:54, 24:40, 0] = (150 - 100 * opening)[:, None, None]
    landmarks = np.float32([[22, 24], [42, 24], [32, 36], [24, 48], [40, 48]])

    in_step, dubbed, mute = (
        signals(Motion(times_s, patches, landmarks, np.float32(loudness), Place()))["mouth_against_sound"].std()
        for loudness in (opening**2, np.roll(opening, 6) ** 2, 0 * opening)
    )

    assert in_step < dubbed / 10
    assert dubbed == pytest.approx(mute, rel=0.05)


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_self_blend_changes_the_face_and_nothing_else(seed):
    original = side_by_side(portrait(), photograph().resize((256, 300)))
    (face,) = find_faces(original)

    change = np.abs(np.asarray(self_blend(original, face, np.random.default_rng(seed)), float) - original).mean(axis=2)

    left, top, right, bottom = face.box.astype(int)
    assert change[top:bottom, left:right].mean() > 0.5
    assert not change[:, 256:].any()
