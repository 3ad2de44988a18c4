"""Decoded sound of any rate and layout, as one channel at one rate."""

from collections.abc import Iterator
from typing import Any

import av
import numpy as np

from fakesift.media.parts import SAMPLE_RATE, Samples

_LOUDEST = 1000  # Float formats may pass full scale, or hold what is no number.
_SUM_AND_DIFFERENCE = np.array([[1, 1], [1, -1]], np.float32) * np.float32(0.5**0.5)  # At FFmpeg's own gain
_OPPOSED = 4


class MonoMixer:
    """For the frames of one stream, whose rate and layout may change midway."""

    def __init__(self, rate: int = SAMPLE_RATE) -> None:
        self._rate = rate
        self._setup: tuple[object, ...] = ()
        self._resampler: av.AudioResampler | None = None
        self._energies = np.zeros(2)  # Of the sum of two channels, and of their difference

    def __call__(self, frame: Any) -> Iterator[Samples]:
        setup = (frame.format.name, frame.layout.name, frame.sample_rate)
        if self._resampler is None or setup != self._setup:
            layout = "stereo" if frame.layout.nb_channels == 2 else "mono"
            self._setup, self._resampler = setup, av.AudioResampler("flt", layout, self._rate)
        for mixed in self._resampler.resample(frame):
            channels = mixed.layout.nb_channels
            samples = np.frombuffer(memoryview(mixed.planes[0]), np.float32, channels * mixed.samples)
            samples = np.where(np.abs(samples) < _LOUDEST, samples, np.float32(0))
            yield samples if channels == 1 else self._joined(samples)

    def _joined(self, interleaved: Samples) -> Samples:
        """Their sum, unless one is wired the wrong way round, when the sum would cancel what both ears hear."""
        both = _SUM_AND_DIFFERENCE @ interleaved.reshape(-1, 2).T
        self._energies = self._energies * 0.5 ** (both.shape[1] / self._rate) + np.einsum("cn,cn->c", both, both)
        return np.asarray(both[int(self._energies[1] > _OPPOSED * self._energies[0])])
