"""Any file that can be scanned, as every browser can show it: upright, without its metadata, and of a modest size."""

import io
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, BinaryIO

import av
import numpy as np
from PIL import Image

from fakesift.domain.classes import Modality
from fakesift.domain.errors import MediaError
from fakesift.domain.limits import PREVIEW_S
from fakesift.media.container import open_container
from fakesift.media.frames import FrameClock, Pixels
from fakesift.media.pictures import is_picture, open_picture
from fakesift.media.sound import MonoMixer

_PICTURE_PX, _VIDEO_PX = 1600, 854  # The long side, at most
_SOUND_RATE, _TICKS_A_SECOND = 48_000, 1000
_MOST_SKEW_S = 15  # Between streams that are badly interleaved
_LEAST_STEP_S = 1 / 31
_VP8 = {"deadline": "realtime", "cpu-used": "12", "crf": "8", "b": "3M", "g": "30", "threads": "1"}


def still_of(file: BinaryIO) -> bytes:
    """A JPEG file of a picture, or of a video's first frame."""
    if is_picture(file):
        with open_picture(file) as pictures:
            picture = pictures.picture().pixels
    else:
        if (first := next((one for _, one in _pieces(file, 0, 1) if isinstance(one, np.ndarray)), None)) is None:
            raise MediaError("the file has no picture")
        picture = Image.fromarray(first)
    picture.thumbnail((_PICTURE_PX, _PICTURE_PX))
    picture.save(saved := io.BytesIO(), "JPEG", quality=92)
    return saved.getvalue()


def excerpt_of(file: BinaryIO, modality: Modality, part: int) -> bytes:
    """One stretch of PREVIEW_S, as a WebM file, from the first video and sound tracks."""
    from_s, saved, has_sound = part * PREVIEW_S[modality], io.BytesIO(), False
    if not is_picture(file):
        with open_container(file) as container:
            has_sound = any(stream.codec_context for stream in container.sounds)
    with av.open(saved, "w", "webm") as output:
        writer = _Writer(output, has_sound, awaits_video=modality is Modality.VIDEO)
        for at_s, piece in _pieces(file, from_s, from_s + PREVIEW_S[modality]):
            writer.add(max(0, at_s - from_s), piece)
        writer.finish()
    if not saved.tell():
        raise MediaError("the file has no such part")
    return saved.getvalue()


def _pieces(file: BinaryIO, from_s: float, to_s: float) -> Iterator[tuple[float, Any]]:
    """When each frame starts, and the frame: as pixels for video, or as PyAV's for sound."""
    if is_picture(file):
        with open_picture(file) as pictures:
            start_s = 0.0
            for length_s in pictures.durations_s():
                if from_s < start_s + length_s and start_s < to_s:
                    pixels = pictures.picture().pixels
                    yield start_s, np.asarray(pixels.resize(_fitted(pixels.size)))
                start_s += length_s
        return
    with open_container(file, threads=2) as container:
        if from_s:
            container.seek(from_s)
        sounds = [stream for stream in container.sounds if stream.codec_context][:1]
        clock, last_s = FrameClock(container.pictures and container.pictures[0]), -np.inf
        streams, past = [*container.pictures[:1], *sounds], set[int]()
        for stream, start_s, end_s, stored in container.decode(streams):
            past |= {stream.index} if start_s >= to_s else set()
            if stream.type == "audio" and from_s <= start_s < to_s:
                yield start_s, stored
            for frame in clock.add(start_s, end_s, stored) if stream.type == "video" else ():
                if from_s < frame.end_s and last_s + _LEAST_STEP_S <= frame.start_s < to_s:
                    yield (last_s := frame.start_s), frame.rgb(*_fitted(frame.size))
            if len(past) == len(streams) or start_s > to_s + _MOST_SKEW_S:
                break
        last = (one for one in clock.finish() if from_s < one.end_s and one.start_s < to_s)
        yield from ((one.start_s, one.rgb(*_fitted(one.size))) for one in last)


def _fitted(size: tuple[int, int]) -> tuple[int, int]:
    width, height = (max(2, round(side * min(1, _VIDEO_PX / max(size)) / 2) * 2) for side in size)
    return width, height


class _Writer:
    """No packet may be written until the first picture has told the video's size."""

    def __init__(self, output: Any, has_sound: bool, awaits_video: bool) -> None:
        self._output, self._awaits_video, self._tick = output, awaits_video, -1
        self._video: Any = None
        self._sound = output.add_stream("libopus", _SOUND_RATE, layout="mono", bit_rate=64_000) if has_sound else None
        self._mix, self._samples = MonoMixer(_SOUND_RATE), 0
        self._waiting: list[Any] = []

    def add(self, at_s: float, piece: Any) -> None:
        self._waiting += self._picture(at_s, piece) if isinstance(piece, np.ndarray) else self._heard(at_s, piece)
        if self._video or not self._awaits_video:
            self._output.mux(self._waiting)
            self._waiting = []

    def finish(self) -> None:
        for stream in filter(None, (self._video, self._sound if self._samples else None)):
            self._waiting += stream.encode(None)
        self._output.mux(self._waiting)

    def _picture(self, at_s: float, pixels: Pixels) -> list[Any]:
        if not self._video:
            self._video = self._output.add_stream("libvpx", 30, _VP8, width=pixels.shape[1], height=pixels.shape[0])
            self._video.codec_context.time_base = Fraction(1, _TICKS_A_SECOND)
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
        frame.pts = self._tick = max(self._tick + 1, round(at_s * _TICKS_A_SECOND))
        frame.time_base = Fraction(1, _TICKS_A_SECOND)
        return list(self._video.encode(frame))

    def _heard(self, at_s: float, stored: Any) -> list[Any]:
        assert self._sound
        # Silence for a late start or a gap, so that the sound keeps to the times in the report
        missing = round(at_s * _SOUND_RATE) - self._samples
        samples = np.concatenate(
            [np.zeros(missing if missing > _SOUND_RATE // 10 else 0, np.float32), *self._mix(stored)]
        )
        if not len(samples):
            return []
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts, frame.time_base = _SOUND_RATE, self._samples, Fraction(1, _SOUND_RATE)
        self._samples += len(samples)
        return list(self._sound.encode(frame))
