"""The bits of a file that its findings point to, gathered in one more pass over it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np
from PIL import Image

from fakesift.media.container import open_container
from fakesift.media.frames import Frame, FrameClock, Pixels
from fakesift.media.parts import Samples
from fakesift.media.pictures import is_picture, open_picture
from fakesift.media.sound import MonoMixer

SLICE_WIDTH_PX = 480
SLICE_HEIGHTS = (0.25, 0.5, 0.75)
Span = tuple[float, float]


@dataclass(frozen=True)
class Wanted:
    """`frames` has None for a still picture. `lines` are frames of which only a few rows are needed."""

    frames: Collection[int | None] = ()
    lines: Collection[int] = ()
    spans_s: Sequence[Span] = ()


@dataclass
class Material:
    """From the first video and sound tracks. `lines` has (SLICE_HEIGHTS, SLICE_WIDTH_PX, 3) for each frame."""

    frames: dict[int | None, Image.Image] = field(default_factory=dict)
    lines: dict[int, Pixels] = field(default_factory=dict)
    sounds: dict[Span, list[Samples]] = field(default_factory=lambda: defaultdict(list))


def gather_material(file: BinaryIO, wanted: Wanted) -> Material:
    material = Material()
    if is_picture(file):
        with open_picture(file) as pictures:
            if None in wanted.frames:
                material.frames[None] = pictures.picture().pixels
            for index, _ in enumerate(pictures.durations_s() if pictures.has_several else ()):
                if index in wanted.frames:
                    material.frames[index] = pictures.picture().pixels
                if len(material.frames) == len(wanted.frames):
                    break
        return material

    last_frame = max((index or 0 for index in (*wanted.frames, *wanted.lines)), default=-1)
    last_s = max((end_s for _, end_s in wanted.spans_s), default=-1)
    with open_container(file) as container:
        videos = container.pictures[:1] if last_frame >= 0 else []
        sounds = [stream for stream in container.sounds if stream.codec_context][:1] if wanted.spans_s else []
        clock, mix, reached = FrameClock(videos and videos[0]), MonoMixer(), -1
        for stream, start_s, end_s, stored in container.decode([*videos, *sounds]):
            if stream.type == "video":
                for frame in clock.add(start_s, end_s, stored):
                    reached = _keep(frame, wanted, material)
            else:
                samples = list(mix(stored))
                for span in {span for span in wanted.spans_s if span[0] < end_s and start_s < span[1]}:
                    material.sounds[span] += samples
            if reached >= last_frame and start_s > last_s:
                break
        for frame in clock.finish():
            _keep(frame, wanted, material)
    return material


def _keep(frame: Frame, wanted: Wanted, material: Material) -> int:
    if frame.index in wanted.frames:
        material.frames[frame.index] = frame.picture().pixels
    if frame.index in wanted.lines:
        pixels = frame.rgb(SLICE_WIDTH_PX, SLICE_WIDTH_PX // 2)
        material.lines[frame.index] = pixels[np.multiply(SLICE_HEIGHTS, len(pixels)).astype(int)]
    return frame.index
