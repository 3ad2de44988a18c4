"""Pictures and snatches of video, held in memory for forgeries to be made from."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray

from fakesift.domain.errors import MediaError
from fakesift.learning.montage import Subject, subject_of
from fakesift.media.container import open_container
from fakesift.media.frames import Frame, FrameClock, Pixels
from fakesift.media.pictures import decode_picture, is_picture
from fakesift.media.sources import opened

MOST_PIXELS = 400_000
LEAST_SIDE_PX = 160


@dataclass(frozen=True)
class Shot:
    """A picture, or consecutive frames. It is real, unless a `mask` marks what someone has forged."""

    frames: list[Pixels]
    is_video: bool = False
    mask: NDArray[np.bool_] | None = None

    @cached_property
    def subject(self) -> Subject | None:
        return None if self.is_video else subject_of(self.frames[0])


def shots_of(path: Path, starts: Sequence[int] = (0,), length: int = 1) -> list[Shot]:
    """As `shots_in`. A file that cannot be read gives none: training lists it when it comes to its features."""
    with suppress(MediaError), opened(path) as file:
        return shots_in(file, starts, length)
    return []


def shots_in(file: BinaryIO, starts: Sequence[int] = (0,), length: int = 1) -> list[Shot]:
    """A video gives `length` frames from each of `starts` that it reaches. What is too small to forge is left out."""
    if is_picture(file):
        pixels = decode_picture(file).pixels
        size = shrunk_size(pixels.size, MOST_PIXELS)
        shots = [Shot([np.asarray(cv2.resize(np.asarray(pixels), size, None, 0, 0, cv2.INTER_AREA), np.uint8)])]
    else:
        runs: dict[int, list[Pixels]] = {start: [] for start in starts}
        for frame in islice(frames_of(file), max(starts) + length):
            for run in (run for start, run in runs.items() if start <= frame.index < start + length):
                run.append(shrunk_frame(frame, MOST_PIXELS, run))
        shots = [Shot(run, is_video=True) for run in runs.values() if len(run) == length]
    return [shot for shot in shots if min(shot.frames[0].shape[:2]) >= LEAST_SIDE_PX]


def masked_shots(path: Path, mask_path: Path) -> list[Shot]:
    """A forged picture, with the bright part of its mask."""
    pairs = zip(shots_of(path), shots_of(mask_path), strict=False)
    masks = ((shot, cv2.resize(mask.frames[0].max(axis=2), shot.frames[0].shape[1::-1])) for shot, mask in pairs)
    return [Shot(shot.frames, mask=mask > mask.max() / 2) for shot, mask in masks if not shot.is_video]


def clip_of(path: Path, most_frames: int, most_pixels: int) -> list[Pixels]:
    """The start of a video, as far as it can be read."""
    clip: list[Pixels] = []
    with suppress(MediaError), opened(path) as file:
        for frame in islice(frames_of(file), most_frames):
            clip.append(shrunk_frame(frame, most_pixels, clip))
    return clip


def frames_of(file: BinaryIO) -> Iterator[Frame]:
    with open_container(file) as container:
        clock = FrameClock(container.pictures[0])
        for _, start_s, end_s, stored in container.decode(container.pictures[:1]):
            yield from clock.add(start_s, end_s, stored)
        yield from clock.finish()


def shrunk_frame(frame: Frame, most_pixels: int, earlier: Sequence[Pixels]) -> Pixels:
    """At the size of the earlier ones, since a video's own may change midway."""
    width, height = earlier[0].shape[1::-1] if earlier else shrunk_size(frame.size, most_pixels)
    return np.ascontiguousarray(frame.rgb(width, height))


def shrunk_size(size: tuple[int, int], most_pixels: int) -> tuple[int, int]:
    """With even sides, as video needs."""
    scale = min(1, (most_pixels / (size[0] * size[1])) ** 0.5)
    return max(2, int(size[0] * scale) // 2 * 2), max(2, int(size[1] * scale) // 2 * 2)
