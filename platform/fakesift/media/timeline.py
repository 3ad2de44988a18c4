"""Keeping a thumbnail of every frame, and handing them on a stretch at a time."""

from collections.abc import Iterator

import numpy as np

from fakesift.media.frames import Frame, Pixels
from fakesift.media.parts import TIMELINE_MARGIN, Place, Timeline

THUMBNAIL_PX = 96
_FRAMES_A_STRETCH = 120


class TimelineCutter:
    """For one stream. Its first and last frames are repeated to fill the margins."""

    def __init__(self, track: int) -> None:
        self._track = track
        self._thumbnails: list[Pixels] = []
        self._times_s: list[float] = []
        self._first = 0

    def add(self, frame: Frame) -> Iterator[Timeline]:
        self._thumbnails += [frame.thumbnail(THUMBNAIL_PX)] * (1 if frame.index else 1 + TIMELINE_MARGIN)
        self._times_s.append(frame.start_s)
        if len(self._times_s) == _FRAMES_A_STRETCH + TIMELINE_MARGIN:
            yield self._take(_FRAMES_A_STRETCH)

    def finish(self) -> Iterator[Timeline]:
        if self._times_s:
            self._thumbnails += self._thumbnails[-1:] * TIMELINE_MARGIN
            yield self._take(len(self._times_s))

    def _take(self, count: int) -> Timeline:
        place = Place(self._track, self._times_s[0], self._times_s[count - 1], self._first)
        stretch = Timeline(np.array(self._thumbnails), np.array(self._times_s[:count]), place)
        del self._thumbnails[:count], self._times_s[:count]
        self._first += count
        return stretch
