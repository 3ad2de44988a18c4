"""Following a face frame by frame for a moment after it is found."""

from array import array
from bisect import bisect_left

import cv2
import numpy as np

from fakesift.media.faces import Face
from fakesift.media.frames import Frame, Pixels, cut_out
from fakesift.media.parts import Motion, Place, Samples

PATCH_PX = 64
LENGTH_S = 2.0
_LEAST_LENGTH_S = 1.0
_LEAST_FRAMES = 10
_LEAST_STEP_S = 1 / 32
_LEAST_LIKENESS = 0.5
# The eyes and nose, which speaking leaves in place, and how far round them to look in the next frame.
_TEMPLATE, _REACH_PX = np.s_[14:42, 14:50], 8
_SEARCHED = np.s_[14 - _REACH_PX : 42 + _REACH_PX, 14 - _REACH_PX : 50 + _REACH_PX]


class Loudness:
    """The level of a soundtrack over time."""

    def __init__(self) -> None:
        self._times_s, self._levels = array("d", [-1.0]), array("f", [0.0])

    @property
    def known_until_s(self) -> float:
        return self._times_s[-1]

    def add(self, time_s: float, samples: Samples) -> None:
        if len(samples) and time_s > self.known_until_s:
            self._times_s.append(time_s)
            self._levels.append(float(samples @ samples / len(samples)) ** 0.5)

    def at(self, times_s: list[float]) -> Samples:
        near = slice(max(0, bisect_left(self._times_s, times_s[0]) - 1), bisect_left(self._times_s, times_s[-1]) + 1)
        return np.interp(times_s, self._times_s[near], self._levels[near], right=0).astype(np.float32)


class Follower:
    """Works on the decoder's own planes, since converting every frame would cost more than decoding it."""

    def __init__(self, face: Face, size: tuple[int, int], place: Place) -> None:
        left, top, right, _ = face.square(size)
        self.place = place
        # As shares of the frame, which suit every plane.
        self._corner, self._extent = np.array([left, top]) / size, (right - left) / np.array(size)
        self._landmarks = ((face.landmarks - [left, top]) * PATCH_PX / (right - left)).astype(np.float32)
        self.times_s: list[float] = []
        self._patches: list[Pixels] = []

    def follow(self, frame: Frame) -> bool:
        """False once there is enough, or the face is lost."""
        if self.times_s and frame.start_s - self.times_s[-1] < _LEAST_STEP_S:
            return True
        if self._patches:
            template = self._patches[0][..., 0][_TEMPLATE]
            likeness = cv2.matchTemplate(self._cut(frame.planes[0])[_SEARCHED], template, cv2.TM_CCOEFF_NORMED)
            _, best, _, where = cv2.minMaxLoc(likeness)
            if best < _LEAST_LIKENESS:
                return False
            moved = (np.array(where) - _REACH_PX) / PATCH_PX * self._extent
            self._corner = np.clip(self._corner + moved, 0, 1 - self._extent)
        self.times_s.append(frame.start_s)
        self._patches.append(np.dstack([self._cut(plane) for plane in frame.planes]))
        return frame.start_s - self.times_s[0] < LENGTH_S

    @property
    def is_long_enough(self) -> bool:
        return len(self.times_s) >= _LEAST_FRAMES and self.times_s[-1] - self.times_s[0] >= _LEAST_LENGTH_S

    def motion(self, loudness: Loudness) -> Motion:
        times_s = np.array(self.times_s)
        return Motion(times_s, np.array(self._patches), self._landmarks, loudness.at(self.times_s), self.place)

    def _cut(self, plane: Pixels) -> Pixels:
        return cut_out(plane, self._corner, self._extent, (PATCH_PX, PATCH_PX), cv2.INTER_LINEAR)
