"""Losses that the decoders would pass over."""

from functools import cache

import numpy as np
import pytest

from clips import movie, music, parts_of, swaying
from fakesift.domain.errors import MediaError
from fakesift.media.parts import Kind
from pictures import encoded, photograph

HARMS = {
    "cut": lambda content, start, end: content[: len(content) - (end - start)],
    "zeroed": lambda content, start, end: content[:start] + bytes(end - start) + content[end:],
    "excised": lambda content, start, end: content[:start] + content[end:],
    "garbled": lambda content, start, end: (
        content[:start] + np.random.default_rng(0).bytes(end - start) + content[end:]
    ),
}
# Each container's codecs, and the harms that leave a trace in it
SOUNDS = {
    "wav": ("pcm_s16le", "cut excised"),
    "aiff": ("pcm_s16be", "cut excised"),
    "caf": ("pcm_s16le", "cut excised"),
    "w64": ("pcm_s16le", "cut excised"),
    "mp3": ("libmp3lame", "cut zeroed excised garbled"),
    "ogg": ("libopus", "zeroed excised garbled"),
    "flac": ("flac", "cut zeroed excised garbled"),
    "ac3": ("ac3", "zeroed garbled"),
}
VIDEOS = {
    **dict.fromkeys(("mp4", "matroska", "avi", "flv"), ("libx264", "cut zeroed excised garbled")),
    "mpegts": ("libx264", "zeroed excised garbled"),
    "asf": ("wmv2", "cut zeroed excised garbled"),
}


@cache
def whole(container):
    if container in SOUNDS:
        return movie(sounds=[music(12)], container=container, sound_codec=SOUNDS[container][0], sound_rate=48_000)
    frames = (photograph().resize((160, 120)).rotate(angle) for angle in range(120))
    codec, options = VIDEOS[container][0], {"g": "20", "b": "400k"}
    sounds = [music(12)] if container == "mpegts" else []  # In which only the sound shows a clean excision
    return movie(frames, sounds, container=container, codec=codec, prepare=lambda one: one.options.update(options))


def harmed(content, harm):
    return HARMS[harm](content, int(0.45 * len(content)), int(0.55 * len(content)))


def is_known_to_be_damaged(content):
    try:
        return bool(parts_of(content, Kind.TIMELINE)[0].lost)
    except MediaError:
        return True


@pytest.mark.parametrize(("container", "harms"), [(name, harms) for name, (_, harms) in (SOUNDS | VIDEOS).items()])
def test_tenth_that_is_lost_is_noticed(container, harms):
    assert not is_known_to_be_damaged(whole(container))
    assert [harm for harm in harms.split() if not is_known_to_be_damaged(harmed(whole(container), harm))] == []


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("harm", HARMS)
def test_damaged_jpeg_is_never_clear(scanner, harm, progressive):
    assert scanner.scan(harmed(encoded(photograph(), "JPEG", progressive=progressive), harm)).decision != "clear"


def test_oddities_of_whole_files_are_no_damage():
    jpeg, wav = encoded(photograph(), "JPEG"), whole("wav")
    oddities = {
        "padding in a JPEG": jpeg[:-2] + bytes(20) + jpeg[-2:] + b"trailer" * 9999,
        "a WAV written to a pipe": wav[:4] + b"\xff" * 4 + wav[8:],
        "a large tag after an MP3": whole("mp3") + b"APETAGEX" + b"cover" * 9999,
        "a screen that stands still": movie(
            swaying(photograph().resize((160, 120)), 1), times_s=[0, 0.1, 0.2, 5, 5.1, 9, 9.1, 9.2, 20, 20.1]
        ),
    }

    assert [name for name, content in oddities.items() if is_known_to_be_damaged(content)] == []
