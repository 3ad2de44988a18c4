"""A few seconds of a video, cropped, shrunk and encoded again as a platform would, alike for all classes."""

import io
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, BinaryIO

import av
import cv2
import numpy as np
from numpy.random import Generator

from fakesift.domain.errors import MediaError
from fakesift.domain.limits import MIN_PICTURE_SIDE_PX
from fakesift.media.container import Container, open_container
from fakesift.media.frames import Frame, FrameClock, cut_out
from fakesift.media.parts import SAMPLE_RATE, Samples
from fakesift.media.sound import MonoMixer

EXCERPT_S = 3.0
_LATEST_START_S = 6.0  # What comes before is decoded too, so this bounds the cost.
_TICKS_A_SECOND = 1000
_LEAST_STEP_S = 1 / 32


def repost_video(file: BinaryIO, chance: Generator) -> bytes:
    saved = io.BytesIO()
    with open_container(file) as container, av.open(saved, "w", "matroska") as output:
        from_s = chance.uniform(0, np.clip((container.stated_s or 0) - EXCERPT_S, 0, _LATEST_START_S))
        sound: list[Samples] = [np.zeros(0, np.float32)]
        encoder = None
        for piece in _excerpt(container, from_s):
            if isinstance(piece, Frame):
                encoder = encoder or _Encoder(output, piece, chance, with_sound=bool(container.sounds))
                encoder.add(piece)
            else:
                sound.append(piece)
        if encoder is None:
            raise MediaError("the video is damaged or empty: none of it could be decoded")
        encoder.finish(np.concatenate(sound))
    return saved.getvalue()


def _excerpt(container: Container, from_s: float) -> Iterator[Frame | Samples]:
    clock, mix = FrameClock(container.pictures[0]), MonoMixer()
    for stream, start_s, end_s, stored in container.decode([container.pictures[0], *container.sounds[:1]]):
        if stream.type == "video":
            yield from (frame for frame in clock.add(start_s, end_s, stored) if frame.end_s > from_s)
            if start_s > from_s + EXCERPT_S:
                return
        elif from_s <= start_s < from_s + EXCERPT_S:
            yield from mix(stored)
    yield from clock.finish()


class _Encoder:
    def __init__(self, output: Any, first: Frame, chance: Generator, with_sound: bool) -> None:
        self._output, self._first_s, self._last_s = output, first.start_s, -math.inf
        self._extent = chance.uniform(0.8, 1, 2)
        self._corner = chance.uniform(0, 1 - self._extent)
        cropped = self._extent * first.size
        short_px = np.clip(math.exp(chance.uniform(math.log(320), math.log(800))), None, cropped.min())
        short_px = max(short_px, min(MIN_PICTURE_SIDE_PX + 2, *first.size))
        self._size = [max(2, int(side * short_px / cropped.min()) // 2 * 2) for side in cropped]
        options = {"preset": "veryfast", "crf": str(chance.integers(20, 30)), "threads": "1"}
        self._video = output.add_stream("libx264", 30, options, width=self._size[0], height=self._size[1])
        self._video.codec_context.time_base = Fraction(1, _TICKS_A_SECOND)
        if not first.stored.format.is_rgb:
            self._video.colorspace, self._video.color_range = first.stored.colorspace, first.stored.color_range
        self._sound = output.add_stream("pcm_s16le", SAMPLE_RATE, layout="mono") if with_sound else None

    def add(self, frame: Frame) -> None:
        if frame.start_s - self._last_s < _LEAST_STEP_S:
            return
        self._last_s = frame.start_s
        width, height = self._size
        planes = [
            cut_out(plane, self._corner, self._extent, (width // shrink, height // shrink), cv2.INTER_CUBIC).ravel()
            for plane, shrink in zip(frame.planes, (1, 2, 2), strict=True)
        ]
        shrunk = av.VideoFrame.from_ndarray(np.concatenate(planes).reshape(-1, width), "yuv420p")
        shrunk.pts = round((frame.start_s - self._first_s) * _TICKS_A_SECOND)
        shrunk.time_base = Fraction(1, _TICKS_A_SECOND)
        self._output.mux(self._video.encode(shrunk))

    def finish(self, sound: Samples) -> None:
        self._output.mux(self._video.encode(None))
        if self._sound:
            # In short packets, since a soundtrack's loudness is measured packet by packet.
            for start in range(0, len(sound), 320):
                frame = av.AudioFrame.from_ndarray(sound[None, start : start + 320], "flt", "mono")
                frame.sample_rate, frame.pts = SAMPLE_RATE, start
                self._output.mux(self._sound.encode(frame))
