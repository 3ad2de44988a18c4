from random import Random

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter

from fakesift import Scanner
from fakesift.features.copy_move.proposals import from_blocks, from_keypoints, moved
from fakesift.features.copy_move.twins import find_twins
from fakesift.learning.graphics import add_caption, add_stickers
from pictures import encoded, overlap, photograph, with_copy

SOURCE = (130, 170, 220, 260)


def copies(report):
    return [finding for finding in report.findings if finding.technique == "copy_move"]


def grey(picture):
    return np.asarray(picture.convert("L"), np.float32)


@pytest.mark.parametrize(
    "change", [{}, {"angle": 35}, {"angle": 180}, {"scale": 1.4}, {"scale": 0.7, "angle": -20}, {"mirrored": True}]
)
def test_source_and_copy_are_two_findings_with_their_boxes(scanner, change):
    forged, copy = with_copy(photograph(), SOURCE, (430, 260), **change)

    report = scanner.scan(encoded(forged, "JPEG", quality=80))

    assert (report.decision, report.label) == ("flag", "cloned")
    first, second = sorted(copies(report), key=lambda finding: finding.box)
    assert min(overlap(first.box, SOURCE), overlap(second.box, copy)) > 0.6
    assert (first.counterpart, second.counterpart) == (second.box, first.box)


def test_several_copies_are_all_shown(scanner):
    forged, first = with_copy(photograph(), SOURCE, (430, 280))
    forged, second = with_copy(forged, SOURCE, (440, 40), angle=15)

    found = copies(scanner.scan(encoded(forged, "JPEG")))

    assert all(any(overlap(finding.box, box) > 0.6 for finding in found) for box in (SOURCE, first, second))


def test_boxes_are_in_displayed_pixels_of_a_large_sideways_picture(scanner):
    source = tuple(4 * edge for edge in SOURCE)
    forged, copy = with_copy(photograph().resize((2560, 1708), Image.Resampling.LANCZOS), source, (1700, 1000))
    exif = Image.Exif()
    exif[0x0112] = 6

    found = copies(scanner.scan(encoded(forged.rotate(90, expand=True), "JPEG", exif=exif)))

    assert all(any(overlap(finding.box, box) > 0.6 for finding in found) for box in (source, copy))


def test_boxes_survive_the_cache():
    content = encoded(with_copy(photograph(), SOURCE, (430, 260))[0])

    first, second = (Scanner().scan(content) for _ in range(2))

    assert first == second
    assert copies(first)


def test_dense_blocks_find_a_smooth_copy_that_keypoints_miss():
    shading = cv2.GaussianBlur(np.random.default_rng(0).normal(128, 12, (400, 500)).astype(np.float32), (0, 0), 5)
    shading[250:350, 300:400] = shading[40:140, 60:160]

    assert not list(from_keypoints(shading))
    assert next(from_blocks(shading)).transform[:, 2].tolist() == [240, 210]


def windows():
    wall = Image.new("RGB", (640, 480), (170, 150, 130))
    for row, column in np.ndindex(4, 7):
        x, y = 30 + 85 * column, 30 + 110 * row
        ImageDraw.Draw(wall).rectangle((x, y, x + 50, y + 70), (40, 60, 80), "white", 4)
        ImageDraw.Draw(wall).line((x + 25, y, x + 25, y + 70), "white", 3)
    noise = np.random.default_rng(0).normal(0, 4, (480, 640, 1))
    return Image.fromarray(
        (np.asarray(wall.filter(ImageFilter.GaussianBlur(0.8))) + noise).clip(0, 255).astype(np.uint8)
    )


def page():
    paper = Image.new("RGB", (700, 500), "white")
    ImageDraw.Draw(paper).multiline_text((20, 20), "The same line, again and again.\n" * 9, "black", font_size=40)
    return paper


@pytest.mark.parametrize(
    "make",
    [
        windows,
        page,
        pytest.param(
            lambda: add_stickers(photograph(), Random(0)),
            marks=pytest.mark.xfail(strict=True, reason="a known false alarm: two small stickers that overlap"),
        ),
        *(lambda seed=seed: add_stickers(photograph(seed % 2), Random(seed)) for seed in range(1, 4)),
        lambda: add_caption(photograph(), Random(1)),
    ],
)
def test_windows_text_and_emoji_are_not_copies(scanner, make):
    assert copies(scanner.scan(encoded(make(), "JPEG", quality=85))) == []


@settings(max_examples=15)
@given(angle=st.integers(-180, 180), scale=st.floats(0.75, 1.35), mirrored=st.booleans())
def test_any_turned_copy_is_matched_to_its_source(angle, scale, mirrored):
    forged, (left, top, right, bottom) = with_copy(photograph(), SOURCE, (420, 230), angle, scale, mirrored)
    centres = np.array([[175, 215], [(left + right) / 2, (top + bottom) / 2]])

    misses = [
        abs(moved(centres, twins.transform) - centres[::-1]).max(axis=1).min() for twins in find_twins(grey(forged))
    ]

    assert min(misses) < 3
