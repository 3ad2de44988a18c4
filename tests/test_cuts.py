import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageEnhance

from clips import movie, panning, parts_of, passing
from fakesift import Modality
from fakesift.features.slices import Slices
from fakesift.learning.dataset import no_progress
from fakesift.learning.edit_clip import converted, edit_clip
from fakesift.learning.fit_cuts import signals_of
from fakesift.learning.labels import training_files
from fakesift.learning.workshop import Workshop
from fakesift.media.parts import TIMELINE_MARGIN, Kind, Place, Timeline
from fakesift.models.repeats import find_repeats


def breaks(report):
    return [(one.technique, one.frame) for one in report.findings if one.technique.startswith("frame_")]


@pytest.mark.parametrize("make", [panning, passing])
@pytest.mark.parametrize(("at", "gap"), [(40, 10), (120, 30)])
def test_cut_is_found_at_its_frame_and_leaves_the_class_alone(scanner, make, at, gap):
    frames = make(180)

    report = scanner.scan(movie(frames[:at] + frames[at + gap :], rate=25))

    assert breaks(report) == [("frame_cut", at)]
    assert report.findings[-1].start_s == pytest.approx(at / 25, abs=0.002)
    assert report.probabilities["cloned"] < 0.5


def test_cut_is_found_in_ten_bit_video(scanner):
    frames = panning(100)

    video = movie(frames[:40] + frames[70:], rate=25, prepare=lambda stream: setattr(stream, "pix_fmt", "yuv420p10le"))

    assert breaks(scanner.scan(video)) == [("frame_cut", 40)]


def test_inserted_frames_give_a_cut_at_either_end(scanner):
    frames = panning(80)

    report = scanner.scan(movie(frames[:40] + panning(15, 1) + frames[40:], rate=25))

    assert breaks(report) == [("frame_cut", 40), ("frame_cut", 55)]


def test_repeated_frames_are_found_with_their_source(scanner):
    frames = panning(100)

    report = scanner.scan(movie(frames[:70] + frames[20:45] + frames[70:], rate=25))

    (finding,) = (one for one in report.findings if one.technique == "frame_duplication")
    assert (finding.frame, finding.frames, finding.start_s) == (70, (70, 94), 2.8)
    assert "from frame 20" in finding.summary


def test_frozen_frame_is_a_duplication(scanner):
    frames = panning(60, speed=3)

    assert ("frame_duplication", 30) in breaks(
        scanner.scan(movie(frames[:30] + frames[29:30] * 20 + frames[30:], rate=25))
    )


def lit(frames, gains):
    return [ImageEnhance.Brightness(frame).enhance(gains(number)) for number, frame in enumerate(frames)]


@pytest.mark.parametrize("make", [panning, passing])
@pytest.mark.parametrize(
    "change",
    [
        lambda frames: lit(frames, lambda number: 2.2 if number == 40 else 1),
        lambda frames: lit(frames, lambda number: 0.7 if number >= 40 else 1),
        *(lambda frames, step=step: converted(frames, step) for step in (0.2, 0.8, 1.25)),
        lambda frames: frames[:1] * 90,
    ],
    ids=["flash", "exposure", "5 to 25", "24 to 30", "30 to 24", "nothing moves"],
)
def test_light_keyframes_and_rate_conversion_are_not_breaks(scanner, make, change):
    def coarse_with_many_keyframes(video):
        video.options = {"preset": "veryfast", "crf": "30", "g": "12"}

    assert breaks(scanner.scan(movie(change(make(90))[:150], rate=25, prepare=coarse_with_many_keyframes))) == []


def test_continuous_profile_makes_a_cut_cloned_and_leaves_unbroken_video_alone(cli, tmp_path):
    frames = panning(120)
    (whole := tmp_path / "whole.mkv").write_bytes(movie(frames, rate=25))
    (cut := tmp_path / "cut.mkv").write_bytes(movie(frames[:50] + frames[80:], rate=25))

    def scan(path, *options):
        return json.loads(cli("scan", path, "--json", *options).out)

    usual, strict = scan(cut), scan(cut, "--profile", "continuous")
    assert (usual["decision"], usual["label"], usual["findings"]) == ("clear", "real", strict["findings"])
    assert (strict["decision"], strict["label"]) == ("flag", "cloned")
    assert sum(strict["probabilities"].values()) == pytest.approx(1)
    assert scan(whole, "--profile", "continuous") == scan(whole)
    assert "frame_cut at frame 50, 2.0 s" in cli("scan", cut).out


def test_cut_head_is_trained_from_real_clips_alone(tmp_path):
    (tmp_path / "real").mkdir()
    for seed in range(20):
        frames = panning(90, seed % 2, 0.5 + seed / 10)
        (tmp_path / "real" / f"{seed}.mkv").write_bytes(movie([frame.reduce(2) for frame in frames]))
    frames = panning(120)

    head = Workshop(training_files(tmp_path), [Modality.VIDEO] * 20, no_progress, cache=False).cut_head()

    places, log_odds = head(signals_of(movie(frames[:50] + frames[80:])))
    assert places[log_odds > 0].tolist() == [50]


@settings(max_examples=8)
@given(st.integers(1, 260))
def test_every_frame_gets_one_row_wherever_the_stretches_end(count):
    levels = np.random.default_rng(count).integers(0, 256, (count, 64, 64, 3), np.uint8)
    _, stretches = parts_of(movie(map(Image.fromarray, levels)), Kind.TIMELINE)
    own = np.concatenate([one.thumbnails[TIMELINE_MARGIN:-TIMELINE_MARGIN] for one in stretches])
    whole = Timeline(np.pad(own, ((TIMELINE_MARGIN,) * 2, (0, 0), (0, 0)), "edge"), np.arange(count) / 10, Place())

    rows = [Slices(Slices.current).extract(part).sequence for part in (*stretches, whole)]

    np.testing.assert_allclose(np.concatenate(rows[:-1]), rows[-1], 1e-3, 1e-3)


@given(st.integers(0, 2**32), st.integers(8, 60), st.integers(0, 100))
def test_any_repeat_in_a_wandering_video_is_found_whole(seed, length, source):
    chance = np.random.default_rng(seed)
    path = chance.normal(0, 1, (200, 36)).cumsum(axis=0)
    shown = np.concatenate([path[:170], path[source : source + length], path[170:]])

    (repeat,) = find_repeats(shown + chance.normal(0, 0.02, shown.shape))

    assert (repeat.frames, repeat.source) == (range(170, 170 + length), source)


@given(st.integers(0, 2**32))
def test_made_edits_are_where_they_say(seed):
    frames = [np.full((2, 2, 3), number, np.uint8) for number in range(150)]

    edited = edit_clip(frames, [np.full((4, 4, 3), 255, np.uint8)] * 9, np.random.default_rng(seed))

    steps = np.diff([int(frame[0, 0, 0]) for frame in edited.frames])
    assert set(np.flatnonzero((steps < 0) | (steps > 2)) + 1) <= set(edited.cuts)
