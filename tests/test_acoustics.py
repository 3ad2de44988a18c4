"""The default model was trained on librosa 0.11's measures. The expected numbers are librosa's."""

import numpy as np
import pytest

from fakesift.features.acoustics import Acoustics
from fakesift.features.mels import mel_filters
from fakesift.media.parts import SAMPLE_RATE, Place, Speech


def test_whispers_mel_filters_are_librosas():
    of_a_ramp = mel_filters(80, 400) @ np.arange(201)

    expected = [0.024863, 0.25358, 0.63914, 0.66265, 1.5889, 4.7993]
    assert of_a_ramp[[0, 10, 26, 27, 50, 79]] == pytest.approx(expected, rel=1e-4)


def test_cepstral_and_spectral_measures_are_librosas():
    times_s = np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE
    growing_noise = 0.01 * times_s * np.random.RandomState(0).randn(len(times_s))
    chirp = np.float32(np.sin(2 * np.pi * (200 + 900 * times_s) * times_s) + growing_noise)

    vector = Acoustics(Acoustics.current).extract(Speech(chirp, Place())).vector

    cepstral = [-205.5, -1.488, 0.4263, 42.19, 23.28, 13.92, 1.393, 1.606, 1.484, 1.823, 1.87, 1.738]
    means = [7.484, -9.312, 9.039, 9.984, 14.73, 19.94, 24.5, 17.12, 12.66]
    spreads = [0.6743, 1.768, 3.881, 5.594, 10.24, 12.34, 12.78, 8.977, 2.084]
    assert [*vector[:96:8], *vector[96:114]] == pytest.approx([*cepstral, *means, *spreads], rel=0.005)
