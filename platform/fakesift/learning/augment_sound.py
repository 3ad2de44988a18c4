"""Rooms, noise, microphones and codecs. They never see the label, so they treat all classes alike."""

import io
from typing import BinaryIO

import av
import numpy as np
from numpy.random import Generator
from scipy.signal import butter, fftconvolve, sosfilt

from fakesift.media.container import open_container
from fakesift.media.parts import SAMPLE_RATE, Samples
from fakesift.media.sound import MonoMixer

EXCERPT_S = 7
_SEARCHED_S = 60
# Container, codec, and the bit rates that platforms and voice notes use.
_CODECS = (
    ("ogg", "libopus", (16_000, 24_000, 32_000)),
    ("ogg", "libopus", (32_000, 48_000)),
    ("mp3", "libmp3lame", (32_000, 48_000, 64_000)),
    ("adts", "aac", (32_000, 48_000)),
    ("wav", "pcm_s16le", (0,)),
)


def repost_sound(file: BinaryIO, chance: Generator, edited: bool) -> bytes:
    samples = _excerpt(file, chance)
    if edited:
        for edit, share in ((add_room, 0.3), (colour, 0.5), (add_noise, 0.5), (telephone, 0.12)):
            samples = edit(samples, chance) if chance.random() < share else samples
    container, codec, bit_rates = _CODECS[chance.integers(len(_CODECS))]
    level = chance.uniform(0.2, 0.95) / max(np.abs(samples).max(), 1e-3)
    return encode_sound(samples * level, container, codec, int(chance.choice(bit_rates)))


def encode_sound(samples: Samples, container: str = "wav", codec: str = "pcm_s16le", bit_rate: int = 0) -> bytes:
    saved = io.BytesIO()
    with av.open(saved, "w", container) as output:
        stream = output.add_stream(codec, SAMPLE_RATE, {"compression_level": "5"}, layout="mono")
        assert isinstance(stream, av.AudioStream)
        stream.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
        frame.sample_rate, frame.pts = SAMPLE_RATE, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return saved.getvalue()


def _excerpt(file: BinaryIO, chance: Generator) -> Samples:
    """Sound is likelier to be taken where it is loud, which is where the speech is."""
    mix, pieces = MonoMixer(), [np.zeros(1, np.float32)]
    with open_container(file) as container:
        for _, start_s, _, frame in container.decode(container.sounds[:1]):
            if start_s > _SEARCHED_S:
                break
            pieces += mix(frame)
    samples, length = np.concatenate(pieces), EXCERPT_S * SAMPLE_RATE
    middle = np.searchsorted(total := np.cumsum(np.abs(samples), dtype=float), chance.uniform(0.2, 0.8) * total[-1])
    start = max(0, min(int(middle) - length // 2, len(samples) - length))
    return samples[start : start + length]


def add_room(samples: Samples, chance: Generator) -> Samples:
    decay_s = chance.uniform(0.1, 0.7)  # To fall by 60 dB
    times_s = np.arange(int(decay_s * SAMPLE_RATE)) / SAMPLE_RATE
    echoes = chance.standard_normal(len(times_s)) * 10 ** (-3 * times_s / decay_s) * (times_s > 0.003)
    echoes *= 10 ** (chance.uniform(-18, 0) / 20) / np.linalg.norm(echoes)
    echoes[0] = 1
    return np.asarray(fftconvolve(samples, echoes)[: len(samples)], np.float32)


def colour(samples: Samples, chance: Generator) -> Samples:
    """As another microphone would: a smooth, random frequency response."""
    return _shaped(samples, chance.normal(0, 4, 8))


def add_noise(samples: Samples, chance: Generator) -> Samples:
    slope_db = np.linspace(0, chance.uniform(-45, 0), 8)
    noise = _shaped(chance.standard_normal(len(samples), np.float32), slope_db + chance.normal(0, 4, 8))
    gain = samples.std() / max(noise.std(), 1e-9) * 10 ** (chance.uniform(-40, -10) / 20)
    return np.asarray(samples + gain * noise, np.float32)


def telephone(samples: Samples, chance: Generator) -> Samples:
    band = butter(8, (chance.uniform(100, 300), chance.uniform(3400, 3800)), "bandpass", fs=SAMPLE_RATE, output="sos")
    return np.asarray(sosfilt(band, samples), np.float32)


def _shaped(samples: Samples, gains_db: np.ndarray) -> Samples:
    """Filter by gains that lie an octave apart, up to the highest frequency."""
    length = 2 ** len(samples).bit_length()
    octaves = np.log2(np.maximum(np.linspace(0, 1, length // 2 + 1), 1e-6))
    response = 10 ** (np.interp(octaves, np.arange(1 - len(gains_db), 1), gains_db) / 20)
    return np.fft.irfft(np.fft.rfft(samples, length) * response.astype(np.float32))[: len(samples)].astype(np.float32)
