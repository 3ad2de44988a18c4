"""Choosing frames over the whole length of a video or animation, and cutting them into scenes and faces."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from fakesift.media.faces import Face, find_faces
from fakesift.media.parts import FaceCrop, Kind, Part, Place, Scene
from fakesift.media.pictures import Picture
from fakesift.media.tracks import FaceTracker

# Any ten seconds hold two samples, and one of them is looked at as a whole.
LONGEST_INTERVAL_S = 4.0
_SAMPLES_OF_A_SHORT_CLIP = 6


@dataclass(frozen=True)
class Sample:
    """`faces` are in the pixels of `picture`. `crops` has one for each."""

    picture: Picture
    scenes: list[Scene]
    faces: list[Face]
    crops: list[FaceCrop]

    @property
    def parts(self) -> list[Part]:
        return [*self.scenes, *self.crops]


class Sampler:
    """For one stream. `stated_s` only sets the pace at the start: a file may lie about its length, or not know it."""

    def __init__(self, kinds: Collection[Kind], tracks: Iterator[int], stated_s: float | None = None) -> None:
        self._kinds = kinds
        self.track = next(tracks)
        self._tracker = FaceTracker(tracks)
        self._interval_s = min(LONGEST_INTERVAL_S, (stated_s or 6) / _SAMPLES_OF_A_SHORT_CLIP)
        self._covered_s = 0.0
        self._taken = 0
        self._scene_is_due = True
        self.why_unjudgeable: str | None = None

    def offer(self, index: int, start_s: float, end_s: float, picture: Callable[[], Picture]) -> Sample | None:
        """Sample the frame if it is the one on show in the middle of the next interval."""
        if end_s <= self._covered_s + self._interval_s / 2:
            return None
        from_s = max(self._covered_s, start_s - self._interval_s)
        self._covered_s = max(from_s + self._interval_s, end_s)
        self._taken += 1
        if self._taken > _SAMPLES_OF_A_SHORT_CLIP:
            self._interval_s = min(LONGEST_INTERVAL_S, max(0.5, 2 * self._interval_s))
        # A frame that is held for long, like a slide, has no neighbour to stand in for it.
        self._scene_is_due |= end_s - start_s >= self._interval_s
        return self.take(picture(), Place(self.track, from_s, self._covered_s, index))

    def finish(self, index: int, end_s: float, picture: Callable[[], Picture]) -> Sample | None:
        """Sample the last frame if the stream ended before any was due."""
        return None if self._taken else self.take(picture(), Place(self.track, 0.0, end_s, index))

    def still(self, picture: Picture, page: int | None) -> Sample:
        return self.take(picture, Place(self.track, frame=page))

    def take(self, picture: Picture, place: Place) -> Sample:
        if picture.why_unjudgeable:
            self.why_unjudgeable = picture.why_unjudgeable
            return Sample(picture, [], [], [])
        scenes = [Scene(picture.pixels, place)] if self._scene_is_due else []
        self._scene_is_due = not self._scene_is_due
        faces = find_faces(picture.pixels) if Kind.FACE in self._kinds or Kind.MOTION in self._kinds else []
        displayed = np.array([picture.width, picture.height] * 2)
        edges = [np.rint(face.box * displayed / (picture.pixels.size * 2)).clip(0, displayed) for face in faces]
        boxes = [(int(left), int(top), int(right), int(bottom)) for left, top, right, bottom in edges]
        pixels = [face.crop(picture.pixels) for face in faces]
        found = zip(pixels, self._tracker.follow(boxes, pixels), boxes, strict=True)
        crops = [FaceCrop(crop, replace(place, track=track, box=box)) for crop, track, box in found]
        return Sample(picture, scenes, faces, crops)
