"""The pieces that a file is cut into for analysis, and what is learned of the file on the way."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fakesift.domain.classes import Modality

SAMPLE_RATE = 16_000
TIMELINE_MARGIN = 7
Box = tuple[int, int, int, int]
Samples = NDArray[np.float32]  # One channel at SAMPLE_RATE, with full scale at 1


class Kind(StrEnum):
    SCENE = "scene"
    FACE = "face"
    MOTION = "motion"
    SPEECH = "speech"
    DETAIL = "detail"
    TIMELINE = "timeline"


@dataclass(frozen=True)
class Place:
    """Parts on one `track` show the same face, or come from the same stream. The span is the time a part stands for."""

    track: int = 0
    start_s: float | None = None
    end_s: float | None = None
    frame: int | None = None
    box: Box | None = None


@dataclass(frozen=True)
class Scene:
    """A whole picture or frame: upright, opaque, 8-bit RGB, and perhaps smaller than it is displayed."""

    pixels: Image.Image
    place: Place = field(default_factory=Place)
    kind = Kind.SCENE


@dataclass(frozen=True)
class FaceCrop:
    pixels: Image.Image
    place: Place
    kind = Kind.FACE


@dataclass(frozen=True)
class Motion:
    """A face in consecutive frames, with the place of its crop from the first of them.

    For n frames, `times_s` is (n,), `patches` (n, side, side, 3) in YUV, and `loudness` (n,), which is zero where
    there is no sound. `landmarks` is (5, 2): x and y of the eyes, nose and mouth corners within a patch.
    """

    times_s: NDArray[np.float64]
    patches: NDArray[np.uint8]
    landmarks: NDArray[np.float32]
    loudness: NDArray[np.float32]
    place: Place
    kind = Kind.MOTION


@dataclass(frozen=True)
class Speech:
    """A few seconds of speech, with the long pauses cut out."""

    samples: Samples
    place: Place
    kind = Kind.SPEECH


@dataclass(frozen=True)
class Detail:
    """A picture, or a few consecutive frames, to be searched for edited regions.

    `frames` is (n, height, width, 3) in RGB, and perhaps smaller than `size`, the width and height as displayed.
    """

    frames: NDArray[np.uint8]
    size: tuple[int, int]
    place: Place = field(default_factory=Place)
    kind = Kind.DETAIL


@dataclass(frozen=True)
class Timeline:
    """A stretch of a video with every frame in it, as (n, side, side) of grey.

    `times_s` says when each starts. The thumbnails go on for TIMELINE_MARGIN more frames on either side.
    """

    thumbnails: NDArray[np.uint8]
    times_s: NDArray[np.float64]
    place: Place
    kind = Kind.TIMELINE


Part = Scene | FaceCrop | Motion | Speech | Detail | Timeline


@dataclass
class Facts:
    """`absent` says why there may be no parts of a kind. `lost` says why some that there should be are missing."""

    modality: Modality
    width: int | None = None
    height: int | None = None
    duration_s: float | None = None
    absent: dict[Kind, str] = field(default_factory=dict)
    lost: dict[Kind, str] = field(default_factory=dict)
    generator_stamp: str | None = None
