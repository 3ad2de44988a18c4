"""Decoded video frames, as a player would show them: upright, with square pixels, at their true times."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from fakesift.media.pictures import WORKING_SIDE_PX, Picture

Pixels = NDArray[np.uint8]
_MOST_STRETCH = 4
_PLANAR = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p")


@dataclass(frozen=True)
class Display:
    """What a player does to a stored frame, in this order."""

    stretch: float
    transposed: bool
    mirrored: bool
    upside_down: bool

    @classmethod
    def of(cls, stream: Any, frame: Any) -> Self:
        matrix = frame.side_data.get("DISPLAYMATRIX")
        # The stored point (p, q) is shown at (ap + cq, bp + dq).
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(matrix, np.int32, 5).tolist()
        stretch = min(max(float(stream.sample_aspect_ratio or 1), 1 / _MOST_STRETCH), _MOST_STRETCH)
        return cls(stretch, True, c < 0, b < 0) if abs(b) > abs(a) else cls(stretch, False, a < 0, d < 0)

    def upright(self, stored: Pixels) -> Pixels:
        turned = stored.swapaxes(0, 1) if self.transposed else stored
        return turned[:: -1 if self.upside_down else 1, :: -1 if self.mirrored else 1]


@dataclass
class Frame:
    """Nothing is converted until it is asked for: most frames are only counted."""

    index: int
    start_s: float
    end_s: float
    stored: Any
    display: Display
    converter: VideoReformatter

    @property
    def size(self) -> tuple[int, int]:
        width, height = max(1, round(self.stored.width * self.display.stretch)), self.stored.height
        return (height, width) if self.display.transposed else (width, height)

    def picture(self) -> Picture:
        shrink = 2 ** max(0, (min(self.size) // WORKING_SIDE_PX).bit_length() - 1)
        return Picture(Image.fromarray(self.rgb(self.size[0] // shrink, self.size[1] // shrink)), *self.size)

    def rgb(self, width: int, height: int) -> Pixels:
        width, height = (height, width) if self.display.transposed else (width, height)
        rgb = self.converter.reformat(self.stored, width, height, "rgb24", interpolation="BICUBIC", threads=1)
        return self.display.upright(np.asarray(rgb.to_ndarray(), np.uint8))

    def thumbnail(self, side_px: int) -> Pixels:
        """Grey and square. It averages only 16 points for each pixel, since every frame of a video pays for it."""
        size = (2 * side_px, 2 * side_px)
        if self.stored.format.name in _PLANAR:
            points = cv2.resize(self._stored_planes[0], size)
        else:
            points = self.converter.reformat(
                self.stored, *size, "gray", interpolation="FAST_BILINEAR", threads=1
            ).to_ndarray()
        return self.display.upright(np.asarray(cv2.resize(points, None, None, 0.5, 0.5, cv2.INTER_AREA), np.uint8))

    @cached_property
    def planes(self) -> list[Pixels]:
        """Y, U and V, upright. Each covers the whole frame, at a size of its own."""
        return [self.display.upright(plane) for plane in self._stored_planes]

    @cached_property
    def _stored_planes(self) -> list[Pixels]:
        planar = self.stored
        if planar.format.name not in _PLANAR:
            planar = self.converter.reformat(planar, format="yuv420p", threads=1)
        rows = (np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size) for plane in planar.planes)
        return [one[:, : plane.width] for one, plane in zip(rows, planar.planes, strict=True)]


def cut_out(plane: Pixels, corner: NDArray[Any], extent: NDArray[Any], size: tuple[int, int], method: int) -> Pixels:
    """Resize a region of a plane. `corner` and `extent` are shares of its width and height."""
    whole = plane.shape[::-1]
    (left, top), (width, height) = (corner * whole).astype(int), np.ceil(extent * whole).astype(int)
    region: NDArray[Any] = plane[top : top + height, left : left + width]
    while (
        region.shape[1] >= 2 * size[0] and len(region) > 1
    ):  # Halving is far quicker than averaging by any other factor.
        region = cv2.resize(region, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(region, size, interpolation=method), np.uint8)


class FrameClock:
    """Holds one frame of a stream back, because a frame is shown until the next one starts."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._converter = VideoReformatter()
        self._held: Frame | None = None

    def add(self, start_s: float, end_s: float, stored: Any) -> Iterator[Frame]:
        if held := self._held:
            held.end_s = max(held.start_s, start_s)
            self._held = Frame(held.index + 1, held.end_s, end_s, stored, held.display, self._converter)
            yield held
        else:
            self._held = Frame(0, start_s, end_s, stored, Display.of(self._stream, stored), self._converter)

    def finish(self) -> Iterator[Frame]:
        if self._held:
            yield self._held
