"""Frames through H.264, as a platform would send them."""

import io
from collections.abc import Iterable
from itertools import chain

import av
import numpy as np

from fakesift.learning.stock import frames_of
from fakesift.media.frames import Pixels


def encoded(frames: Iterable[Pixels], crf: int, rate: int = 30, keyframe_every: int = 250) -> bytes:
    """RGB frames with even sides, as an MP4 file."""
    saved, remaining = io.BytesIO(), iter(frames)
    first = next(remaining)
    options = {"preset": "veryfast", "crf": str(crf), "threads": "1", "g": str(keyframe_every)}
    with av.open(saved, "w", "mp4") as output:
        stream = output.add_stream("libx264", rate, options, width=first.shape[1], height=first.shape[0])
        for pixels in chain([first], remaining):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")))
        output.mux(stream.encode(None))
    return saved.getvalue()


def decoded(video: bytes, size: tuple[int, int] | None = None) -> list[Pixels]:
    """The frames, as a scan would see them at that width and height."""
    return [frame.rgb(*(size or frame.size)) for frame in frames_of(io.BytesIO(video))]
