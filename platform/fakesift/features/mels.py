"""Slaney's mel filters, which Whisper was trained on. Importing librosa for them would compile for most of a minute."""

import numpy as np
from numpy.typing import NDArray

from fakesift.media.parts import SAMPLE_RATE

_KNEE_HZ, _KNEE_MELS = 1000, 15  # The scale is linear below, and logarithmic above.
_LOG_STEP = np.log(6.4) / 27


def mel_filters(count: int, fft_length: int) -> NDArray[np.float32]:
    """(filters, bins): triangles of equal area, up to half the sample rate."""
    mels = np.linspace(0, _KNEE_MELS + np.log(SAMPLE_RATE / 2 / _KNEE_HZ) / _LOG_STEP, count + 2)
    corners_hz = _KNEE_HZ * np.where(mels < _KNEE_MELS, mels / _KNEE_MELS, np.exp((mels - _KNEE_MELS) * _LOG_STEP))
    bins_hz = np.fft.rfftfreq(fft_length, 1 / SAMPLE_RATE)
    triangles = np.lib.stride_tricks.sliding_window_view(corners_hz, 3)
    return np.array([np.interp(bins_hz, one, [0, 2 / np.ptp(one), 0]) for one in triangles], np.float32)
