"""Decoded sound of any rate and layout, as one channel at one rate."""

from collections.abc import Iterator
from typing import Any

import av
import numpy as np

from fakesift.media.parts import SAMPLE_RATE, Samples

_LOUDEST = 1000  # Float formats may pass full scale, or hold what is no number.


class MonoMixer:
    """For the frames of one stream, whose rate and layout may change midway."""

    def __init__(self, rate: int = SAMPLE_RATE) -> None:
        self._rate = rate
        self._setup: tuple[object, ...] = ()
        self._resampler: av.AudioResampler | None = None

    def __call__(self, frame: Any) -> Iterator[Samples]:
        setup = (frame.format.name, frame.layout.name, frame.sample_rate)
        if self._resampler is None or setup != self._setup:
            self._setup, self._resampler = setup, av.AudioResampler("flt", "mono", self._rate)
        for mixed in self._resampler.resample(frame):
            samples = np.frombuffer(memoryview(mixed.planes[0]), np.float32, mixed.samples)
            yield np.where(np.abs(samples) < _LOUDEST, samples, np.float32(0))
