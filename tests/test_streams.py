"""Video and sound, from bytes to parts."""

import io
import socket
from fractions import Fraction
from itertools import pairwise, product

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from clips import movie, music, parts_of, recording, speech, swaying, with_packets_ruined
from fakesift.domain.errors import MediaError
from fakesift.media import container as container_module
from fakesift.media.parts import SAMPLE_RATE, Kind
from fakesift.media.pictures import Picture
from fakesift.media.sampling import Sampler
from pictures import encoded, photograph

SMALL = photograph().resize((128, 80))


def difference(scene, expected):
    return np.abs(np.asarray(scene.pixels, float) - expected).mean()


def silence(seconds):
    return np.zeros(round(seconds * SAMPLE_RATE), np.float32)


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("mp4", "libx264"),
        ("mov", "libx264"),
        ("webm", "libvpx"),
        ("avi", "mpeg4"),
        ("mpegts", "libx264"),
        ("flv", "flv"),
    ],
)
def test_each_container_shows_the_same_video(container, codec):
    facts, scenes = parts_of(movie([SMALL] * 20, container=container, codec=codec), Kind.SCENE)

    assert (facts.modality, facts.width, facts.height, facts.lost) == ("video", 128, 80, {})
    assert facts.duration_s == pytest.approx(2, abs=0.11)
    assert difference(scenes[0], SMALL) < 8


@pytest.mark.parametrize(("degrees", "mirrored"), list(product([0, 90, 180, 270], [False, True])))
def test_video_is_turned_as_a_player_would(degrees, mirrored):
    content = movie(
        [SMALL] * 10, container="mp4", prepare=lambda video: video.set_display_rotation(degrees, hflip=mirrored)
    )
    shown = ImageOps.mirror(SMALL.rotate(degrees, expand=True)) if mirrored else SMALL.rotate(degrees, expand=True)

    facts, scenes = parts_of(content, Kind.SCENE)

    assert (facts.width, facts.height) == shown.size
    assert difference(scenes[0], shown) < 8


def test_wide_pixels_are_stretched():
    content = movie(
        [SMALL] * 10,
        container="mp4",
        prepare=lambda video: setattr(video.codec_context, "sample_aspect_ratio", Fraction(3, 2)),
    )

    facts, scenes = parts_of(content, Kind.SCENE)

    assert (facts.width, facts.height) == scenes[0].pixels.size == (192, 80)


def test_frames_keep_their_true_times_when_the_rate_varies():
    times_s = [*np.arange(0, 1, 0.02), 1, 31, *np.arange(31.5, 40, 0.5)]
    pictures = [ImageOps.flip(SMALL) if time_s == 1 else SMALL for time_s in times_s]

    facts, scenes = parts_of(movie(pictures, times_s=times_s), Kind.SCENE)

    (slide,) = (scene for scene in scenes if difference(scene, ImageOps.flip(SMALL)) < 8)
    assert (slide.place.frame, slide.place.end_s) == (50, 31)
    assert facts.duration_s == pytest.approx(39.6, abs=0.1)


@given(st.none() | st.floats(0.01, 5000), st.sampled_from([0.02, 0.04, 0.5, 1]), st.integers(15, 200))
def test_any_ten_seconds_are_sampled_whatever_length_the_file_states(stated_s, step_s, seconds):
    sampler, picture = Sampler([Kind.SCENE], iter(range(9)), stated_s), Picture(SMALL, *SMALL.size)

    starts_s = np.arange(0, seconds, step_s).tolist()
    samples = {start_s: sampler.offer(0, start_s, start_s + step_s, lambda: picture) for start_s in starts_s}

    seen_s = [start_s for start_s, sample in samples.items() if sample and sample.scenes]
    assert max(later - earlier for earlier, later in pairwise([0, *seen_s, seconds])) < 10
    assert sum(map(bool, samples.values())) <= 10 + seconds / 4


@pytest.mark.parametrize(
    "playlist",
    ["#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n", "ffconcat version 1.0\nfile '{}'\n"],
)
def test_playlist_is_refused_and_what_it_names_is_not_opened(playlist, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.ts").write_bytes(movie([SMALL] * 20, container="mpegts"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for target in ("private.ts", f"http://127.0.0.1:{server.getsockname()[1]}/private.ts"):
            with pytest.raises(MediaError, match="not a supported media file"):
                parts_of(playlist.format(target).encode(), Kind.SCENE)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_what_follows_a_jump_back_in_time_is_still_sampled():
    joined = movie([SMALL] * 300, container="mpegts") + movie([ImageOps.flip(SMALL)] * 100, container="mpegts")

    facts, scenes = parts_of(joined, Kind.SCENE)

    assert facts.duration_s == pytest.approx(40, abs=0.3)
    assert difference(scenes[-1], ImageOps.flip(SMALL)) < 8


def test_animation_with_too_many_frames_is_refused():
    frames = [Image.new("L", (1, 1), number % 2 * 255) for number in range(5001)]

    with pytest.raises(MediaError, match="the limit is 5000 frames"):
        parts_of(encoded(frames[0], "GIF", save_all=True, append_images=frames[1:]), Kind.SCENE)


def test_file_past_the_longest_length_is_refused(monkeypatch):
    monkeypatch.setattr(container_module, "MAX_DURATION_S", 1)

    with pytest.raises(MediaError, match="longer than the limit"):
        parts_of(movie([SMALL] * 20), Kind.SCENE)


def test_truncated_or_damaged_video_is_known_to_have_lost_something():
    whole = movie(swaying(SMALL, 8))

    for content in (whole[: len(whole) // 2], with_packets_ruined(whole, "video", 0.3)):
        facts, scenes = parts_of(content, Kind.SCENE)
        assert scenes
        assert "damaged" in facts.lost[Kind.SCENE]


@settings(max_examples=60)
@given(st.sampled_from(["mp4", "matroska", "mpegts", "avi"]), st.data())
def test_damaged_bytes_give_parts_or_a_media_error(container, data):
    content = bytearray(movie([SMALL] * 6, [music(0.5)], container=container))
    for place, value in data.draw(st.lists(st.tuples(st.integers(-1500, 1500), st.integers(0, 255)), max_size=12)):
        content[place] = value

    try:
        outcome = parts_of(bytes(content), *Kind)[0].duration_s >= 0
    except MediaError as error:
        outcome = bool(str(error))
    assert outcome


def test_speech_is_placed_where_it_is_and_music_and_silence_are_left_out():
    sound = np.concatenate([music(9), speech(7), silence(12), speech(2), music(5)])

    facts, windows = parts_of(recording(sound), Kind.SPEECH)

    assert (facts.modality, facts.width, facts.duration_s) == ("audio", None, pytest.approx(35))
    spans = [(window.place.start_s, window.place.end_s) for window in windows]
    assert [spans[0][0], spans[-2][1], *spans[-1]] == pytest.approx([9, 16, 28, 30], abs=0.7)
    assert all(0.7 < len(window.samples) / SAMPLE_RATE < 3.8 for window in windows)


def test_soundtrack_that_starts_late_keeps_its_place():
    _, windows = parts_of(movie([SMALL] * 90, [speech(3)], sound_from_s=5), Kind.SPEECH)

    assert (windows[0].place.start_s, windows[-1].place.end_s) == pytest.approx((5, 8), abs=0.5)


def test_every_soundtrack_is_heard():
    _, windows = parts_of(movie([SMALL] * 30, [music(3), speech(3)]), Kind.SPEECH)

    assert len(windows) == 1


def test_cover_art_does_not_make_a_recording_a_video():
    saved = io.BytesIO()
    with (
        av.open(io.BytesIO(recording(speech(3), container="mp3", sound_codec="libmp3lame"))) as source,
        av.open(saved, "w", "mp3") as output,
    ):
        sound = output.add_stream_from_template(source.streams.audio[0])
        cover = output.add_stream("png", width=SMALL.width, height=SMALL.height, pix_fmt="rgb24")
        output.mux([*cover.encode(av.VideoFrame.from_image(SMALL)), *cover.encode(None)])
        for packet in source.demux():
            if packet.size:
                packet.stream = sound
                output.mux(packet)

    facts, windows = parts_of(saved.getvalue(), Kind.SPEECH)

    assert (facts.modality, facts.lost, len(windows)) == ("audio", {}, 1)


def test_blank_video_has_no_scene():
    facts, scenes = parts_of(movie([Image.new("RGB", (128, 80))] * 20), Kind.SCENE)

    assert (scenes, "blank" in facts.absent[Kind.SCENE]) == ([], True)
