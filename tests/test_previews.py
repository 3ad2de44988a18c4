import csv
import io

import numpy as np
import pytest
from PIL import Image

from clips import movie, panning, recording
from fakesift import Modality
from fakesift.media.container import open_container
from fakesift.media.parts import SAMPLE_RATE
from fakesift.media.previews import excerpt_of, still_of
from fakesift.media.sound import MonoMixer
from pictures import SHARED, encoded

FORMATS = SHARED / "formats"
EXPECTED = list(csv.DictReader((FORMATS / "expected.csv").read_text().splitlines())) if FORMATS.exists() else []


def contents(excerpt, with_pictures=True):
    """Each frame's time and picture, and the sound."""
    frames, sound, mix = [], [np.zeros(0)], MonoMixer()
    with open_container(io.BytesIO(excerpt)) as container:
        for stream, start_s, _, frame in container.decode([*container.pictures[:with_pictures], *container.sounds]):
            if stream.type == "video":
                frames.append((start_s, frame.to_image()))
            else:
                sound += mix(frame)
    return frames, np.concatenate(sound)


@pytest.mark.parametrize("row", EXPECTED, ids=lambda row: row["file"])
def test_every_format_has_a_preview_of_its_displayed_shape_and_length(row):
    with (FORMATS / row["file"]).open("rb") as file:
        if row["modality"] == "image":
            size = Image.open(io.BytesIO(still_of(file))).size
        else:
            frames, sound = contents(excerpt_of(file, Modality(row["modality"]), 0))
            size = frames[0][1].size if frames else None
    if row["modality"] == "audio":
        _, original = contents((FORMATS / row["file"]).read_bytes(), with_pictures=False)
        assert (size, len(sound)) == (None, pytest.approx(len(original), abs=SAMPLE_RATE / 10))
    else:
        assert size[0] / size[1] == pytest.approx(int(row["width"]) / int(row["height"]), rel=0.04)


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts"])
def test_later_part_of_a_video_starts_at_its_time_with_its_sound(container):
    pictures = [Image.new("RGB", (64, 64), (5 * second,) * 3) for second in range(45)]
    seconds = np.arange(45 * SAMPLE_RATE) / SAMPLE_RATE
    beep = np.sin(3000 * seconds) * (seconds.astype(int) == 25) / 2

    frames, sound = contents(excerpt_of(io.BytesIO(movie(pictures, [beep], 1, container=container)), Modality.VIDEO, 1))

    shown = {round(at_s): round(picture.getpixel((9, 9))[0] / 5) for at_s, picture in frames}
    assert [shown[second] for second in (0, 7, 19)] == [20, 27, 39]
    assert np.flatnonzero(np.abs(sound) > 0.2)[0] / SAMPLE_RATE == pytest.approx(5, abs=0.2)


def test_animation_and_recording_have_previews():
    first, *others = panning(5)

    frames, _ = contents(
        excerpt_of(io.BytesIO(encoded(first, "GIF", append_images=others, duration=200)), Modality.VIDEO, 0)
    )
    _, sound = contents(excerpt_of(io.BytesIO(recording(np.zeros(125 * SAMPLE_RATE))), Modality.AUDIO, 1))

    assert [round(at_s, 1) for at_s, _ in frames] == [0, 0.2, 0.4, 0.6, 0.8]
    assert len(sound) / SAMPLE_RATE == pytest.approx(5, abs=0.2)
