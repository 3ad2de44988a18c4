"""Faults that users of other detectors report, ruled out for the default model.

Those of time, rotation, several faces, repeated runs, memory and drift are in test_streams, test_video_and_speech,
test_workers and test_learning_loop.
"""

import io
import os
from concurrent.futures import ThreadPoolExecutor
from random import Random

import av
import numpy as np
import pytest
from PIL import Image, ImageOps

from clips import movie, portrait, recording, speech, swaying
from fakesift.learning.graphics import add_caption, draw_graphic, frame_as_screenshot
from fakesift.media.parts import SAMPLE_RATE
from pictures import encoded, photograph

REALS = {"temple": lambda: photograph(0), "flower": lambda: photograph(1), "portrait": portrait}
CHANGES = {
    "halved": lambda picture: ImageOps.scale(picture, 0.5),
    "doubled": lambda picture: ImageOps.scale(picture, 2),
    "captioned": lambda picture: add_caption(picture, Random(1)),
    "screenshot": lambda picture: frame_as_screenshot(picture, Random(1)),
}


@pytest.mark.parametrize("real", REALS)
@pytest.mark.parametrize("change", CHANGES)
def test_real_photograph_is_not_flagged_for_being_resized_captioned_or_screenshotted(scanner, real, change):
    assert scanner.scan(encoded(CHANGES[change](REALS[real]()), "JPEG", quality=85)).decision in ("clear", "review")


def test_graphics_and_text_are_not_called_generated(scanner):
    reports = [scanner.scan(draw_graphic(seed)) for seed in range(90_000, 90_012)]

    assert [report.label for report in reports if report.decision == "flag"] == []
    assert sum(report.decision == "clear" for report in reports) >= 10


@pytest.mark.parametrize("real", REALS)
def test_format_does_not_decide(scanner, real):
    picture = REALS[real]()

    lossless = [scanner.scan(encoded(picture, kind, lossless=True)) for kind in ("PNG", "BMP", "TIFF", "WEBP")]
    lossy = [scanner.scan(encoded(picture, kind, quality=90)) for kind in ("JPEG", "WEBP", "AVIF")]

    assert len({report.score for report in lossless}) == 1
    assert {report.decision for report in lossy} == {lossless[0].decision}


def test_verdict_on_a_face_does_not_depend_on_how_tightly_it_is_cropped(scanner):
    left, top, right, bottom = 80, 60, 180, 170
    crops = (
        portrait().crop((left - margin, top - margin, right + margin, bottom + margin)) for margin in (5, 20, 40, 60)
    )

    reports = [scanner.scan(encoded(crop)) for crop in crops]

    assert all("no face" not in [skip.reason for skip in report.skipped] for report in reports)
    assert len({report.decision for report in reports}) == 1


def laid_out(layout, gains, sound):
    with av.open(saved := io.BytesIO(), "w", "wav") as output:
        stream = output.add_stream("pcm_f32le", SAMPLE_RATE, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.outer(gains, sound).astype(np.float32), "fltp", layout)
        frame.sample_rate = SAMPLE_RATE
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return saved.getvalue()


@pytest.mark.parametrize(
    ("layout", "gains"),
    [
        ("stereo", [1, 1]),
        ("stereo", [0, 1]),
        ("stereo", [1, -1]),
        ("5.1", [0, 0, 1, 0, 0, 0]),
        ("5.1", [0, 0, 0, 0, 1, 0]),
        ("7.1", [0.2] * 8),
    ],
)
def test_channels_do_not_change_a_voices_score(scanner, layout, gains):
    sound = speech(3, voice=1)

    assert scanner.scan(laid_out(layout, gains, sound)).score == pytest.approx(
        scanner.scan(laid_out("mono", [1], sound)).score, abs=0.02
    )


@pytest.mark.parametrize(
    ("container", "codec", "rate"),
    [
        *(("wav", codec, 22_050) for codec in ("pcm_u8", "pcm_s24le", "pcm_f32le", "pcm_mulaw")),
        ("mp3", "libmp3lame", 44_100),
        ("ogg", "libopus", 48_000),
        ("flac", "flac", 44_100),
        ("ipod", "aac", 44_100),
    ],
)
def test_each_kind_of_recording_is_read(scanner, container, codec, rate):
    report = scanner.scan(recording(speech(2), container=container, sound_codec=codec, sound_rate=rate))

    assert (report.modality, report.duration_s, report.score is None) == ("audio", pytest.approx(2, abs=0.15), False)


def test_amr_is_read(scanner):
    report = scanner.scan(b"#!AMR\n" + 100 * (b"\x3c" + bytes(31)))  # PyAV cannot write it.

    assert (report.modality, report.duration_s) == ("audio", pytest.approx(2, abs=0.15))


@pytest.mark.parametrize(
    ("container", "codec", "pixels"),
    [
        ("3gp", "h263", "yuv420p"),
        ("mov", "libx265", "yuv420p10le"),
        ("webm", "libvpx-vp9", "yuv444p"),
        ("mp4", "libsvtav1", "yuv420p"),
    ],
)
def test_each_kind_of_video_is_read(scanner, container, codec, pixels):
    frames = swaying(photograph().resize((176, 144)), 1)

    # As root, SVT-AV1 gives its caller real-time priority for good, and that thread would then starve every other test.
    with ThreadPoolExecutor(1) as apart:
        options = {"container": container, "codec": codec, "prepare": lambda one: setattr(one, "pix_fmt", pixels)}
        report = scanner.scan(apart.submit(movie, frames, **options).result())

    width = 192 if codec == "h263" else 176  # Its pixels are wide.
    assert (report.modality, report.width, report.height) == ("video", width, 144)
    assert os.sched_getscheduler(0) == os.SCHED_OTHER
    assert (report.duration_s, report.score is None) == (pytest.approx(1, abs=0.15), False)


@pytest.mark.parametrize("kind", ["MPO", "PNG", "WEBP", "GIF"])
def test_picture_with_several_frames_is_read(scanner, kind):
    first, second = (photograph(number).resize((160, 120), Image.Resampling.BOX) for number in (0, 1))

    report = scanner.scan(encoded(first, kind, save_all=True, append_images=[second]))

    assert (report.modality, report.width, report.height, report.score is None) == ("image", 160, 120, False)
