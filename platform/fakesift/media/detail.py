"""Gathering the few frames from a sampled one onwards, in which edited regions are sought."""

from collections.abc import Iterator

import numpy as np

from fakesift.media.frames import Frame, Pixels
from fakesift.media.parts import Detail, Place

BLOCK_PX = 32
FRAMES_A_RUN = 5
_MOST_PIXELS = 512 * 384
_MOST_BLOCKS_A_SIDE = 100


def in_whole_blocks(width: int, height: int) -> tuple[int, int]:
    """The size at which a picture or frame is cut into blocks."""
    scale = min(1, (_MOST_PIXELS / (width * height)) ** 0.5) / BLOCK_PX
    columns, rows = (min(max(2, round(side * scale)), _MOST_BLOCKS_A_SIDE) for side in (width, height))
    return columns * BLOCK_PX, rows * BLOCK_PX


class RunGatherer:
    """For one stream. A run is shorter where the next one starts, or the stream ends."""

    def __init__(self) -> None:
        self._place: Place | None = None
        self._size = (0, 0)
        self._frames: list[Pixels] = []

    def add(self, frame: Frame, starts: Place | None) -> Iterator[Detail]:
        if starts:
            yield from self.finish()
            self._place, self._size = starts, frame.size
        if self._place:
            self._frames.append(frame.rgb(*in_whole_blocks(*self._size)))
        if len(self._frames) == FRAMES_A_RUN:
            yield from self.finish()

    def finish(self) -> Iterator[Detail]:
        if self._place:
            yield Detail(np.array(self._frames), self._size, self._place)
        self._place, self._frames = None, []
