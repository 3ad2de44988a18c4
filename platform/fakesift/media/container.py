"""Demuxing and decoding video and sound with PyAV, from the given file and no other."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

from fakesift.domain.classes import Modality
from fakesift.domain.errors import MediaError
from fakesift.domain.limits import MAX_DURATION_S, MAX_FRAME_PIXELS, MAX_STREAMS
from fakesift.media.damage import MOST_LOST_SHARE, Holes, missing_bytes

CONTAINER_NAMES = "MP4, MOV, WebM, MKV, AVI, MPEG, FLV, WMV, Ogg, WAV, AIFF, CAF, MP3, AAC, AC-3, FLAC and AMR"
# Left out are playlists and concat lists, through which FFmpeg would open other files and addresses.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,wav,w64,aiff,caf,mp3,aac,ac3,eac3,flac,amr",
    "protocol_whitelist": "none",
}
# The others' lengths are guessed from the bit rate, so falling short of one proves nothing.
_STATES_ITS_LENGTH = ("mov", "matroska", "avi", "flv", "flac")
_INDEXED = ("mov", "matroska")
_LENGTH_SLACK_S = 0.5


class NotAContainerError(MediaError):
    """No demuxer on the list could open the file."""


@dataclass
class Tally:
    """How one stream's decoding has gone so far."""

    packets: int = 0
    bad_packets: int = 0
    frames: int = 0
    end_s: float = 0.0
    _last_start_s: float = -math.inf
    _shift_s: float = 0.0

    def place(self, stamped_s: float | None) -> float:
        """When the next frame starts. Time must move on, or what follows a join of two files would never be sampled."""
        start_s = self.end_s if stamped_s is None else stamped_s + self._shift_s
        if start_s < self._last_start_s - _LENGTH_SLACK_S:
            self._shift_s += self.end_s - start_s
        self._last_start_s = start_s if start_s > self._last_start_s else self.end_s
        return self._last_start_s


class _Nameless:
    """FFmpeg would take a hint from the file's extension, and only content may decide."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.tell, self._file = file.read, file.tell, file

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):
            return -1  # Damaged indexes point anywhere, and FFmpeg copes with a refusal.


class Container:
    """`pictures` and `sounds` are PyAV's streams. Cover art is no video."""

    def __init__(self, opened: InputContainer, threads: int, missing_bytes: int) -> None:
        self._opened, self.metadata = opened, opened.metadata
        still = Disposition.attached_pic | Disposition.timed_thumbnails
        self.pictures: list[Any] = [stream for stream in opened.streams.video if not stream.disposition & still]
        self.sounds: list[Any] = list(opened.streams.audio)
        self.stated_s = opened.duration / av.time_base if opened.duration and opened.duration > 0 else None
        self.tallies = {stream.index: Tally() for stream in (*self.pictures, *self.sounds)}
        self._origin_s = (opened.start_time or 0) / av.time_base
        self._broke_off, self._missing_bytes, self._holes = False, missing_bytes, Holes(opened.format.name)
        if len(self.tallies) > MAX_STREAMS:
            raise MediaError(f"the file has {len(self.tallies)} video and sound tracks; the limit is {MAX_STREAMS}")
        _check_length(self.stated_s or 0)
        for stream in self.pictures:
            if decoder := stream.codec_context:
                if decoder.width * decoder.height > MAX_FRAME_PIXELS:
                    raise MediaError(f"the video is {decoder.width} by {decoder.height} pixels; the limit is 8K")
                decoder.thread_type, decoder.thread_count = "AUTO", threads
                decoder.options = {"max_pixels": str(MAX_FRAME_PIXELS)}  # The size may change midway.

    @property
    def modality(self) -> Modality:
        if not self.pictures and not self.sounds:
            raise MediaError("the file holds neither video nor sound")
        return Modality.VIDEO if self.pictures else Modality.AUDIO

    @property
    def decoded_s(self) -> float:
        return max((tally.end_s for tally in self.tallies.values()), default=0.0)

    @property
    def duration_s(self) -> float:
        """As a player shows it, unless decoding proved that wrong."""
        return (
            self.stated_s if self.stated_s and abs(self.stated_s - self.decoded_s) < _LENGTH_SLACK_S else self.decoded_s
        )

    def decode(self, streams: list[Any]) -> Iterator[tuple[Any, float, float, Any]]:
        """Each stream, start, end and frame, as the file interleaves them. Bad packets are counted and passed over."""
        for packet in self._packets([stream for stream in streams if stream.codec_context]):
            stream = packet.stream
            tally = self.tallies[stream.index]
            tally.packets += bool(packet.size)
            self._holes.see(packet)
            try:
                frames = packet.decode()
            except av.FFmpegError:
                tally.bad_packets += 1
                continue
            for frame in frames:
                start_s = tally.place(None if frame.time is None else frame.time - self._origin_s)
                end_s = start_s + _length_s(frame, stream)
                _check_length(end_s)
                tally.frames += 1
                tally.bad_packets += frame.is_corrupt
                tally.end_s = max(tally.end_s, end_s)
                yield stream, start_s, end_s, frame

    def seek(self, seconds: float) -> None:
        """To a key frame at or before that time. Without an index it might land past one, so it stays at the start."""
        if self._opened.format.name.startswith(_INDEXED) or not self.pictures:
            with suppress(av.FFmpegError):
                self._opened.seek(round((seconds + self._origin_s) * av.time_base))

    def damage(self, stream: Any) -> str | None:
        """What kept some of a stream from being decoded, as the end of a sentence. Ask after decoding them all."""
        tally = self.tallies[stream.index]
        if not stream.codec_context:
            return "is in a codec that cannot be decoded"
        if not tally.frames:
            return "is damaged or empty: none of it could be decoded"
        if tally.bad_packets > max(1, MOST_LOST_SHARE * tally.packets):  # An MP3's tag is often one bad packet.
            return f"is damaged: {tally.bad_packets} of its {tally.packets} packets could not be decoded"
        if (lost_s := self._holes.lost_s.get(stream.index, 0)) > MOST_LOST_SHARE * self.decoded_s:
            return f"is damaged: {lost_s:.1f} s of it are missing"
        if self._missing_bytes:
            return f"is truncated or damaged: the file lacks {self._missing_bytes:,} bytes"
        states_length = self._opened.format.name.startswith(_STATES_ITS_LENGTH)
        stated_s = (self.stated_s or 0) - max(0, self._origin_s) if states_length else 0
        if self._broke_off or stated_s - self.decoded_s > max(_LENGTH_SLACK_S, MOST_LOST_SHARE * stated_s):
            return f"is truncated or damaged: it breaks off at {self.decoded_s:.1f} s"
        return None

    def _packets(self, streams: list[Any]) -> Iterator[Any]:
        try:
            yield from self._opened.demux(streams) if streams else ()
        except (av.FFmpegError, IndexError):  # The latter is PyAV meeting a stream that no header announced.
            self._broke_off = True


@contextmanager
def open_container(file: BinaryIO, threads: int = 1) -> Iterator[Container]:
    missing = missing_bytes(file)
    file.seek(0)
    try:
        opened = av.open(_Nameless(file), "r", container_options=_OPTIONS, metadata_errors="replace")
    except av.FFmpegError as error:
        raise NotAContainerError(error.strerror) from error
    try:
        with opened:
            yield Container(opened, threads, missing)
    except av.FFmpegError as error:  # From converting frames whose format makes no sense
        raise MediaError(f"the file is damaged or of an unsupported kind: {error.strerror}") from error


def _length_s(frame: Any, stream: Any) -> float:
    if stream.type == "audio":
        return float(frame.samples / frame.sample_rate)
    return float(frame.duration * stream.time_base if frame.duration > 0 else 1 / (stream.guessed_rate or 25))


def _check_length(seconds: float) -> None:
    if seconds > MAX_DURATION_S:
        raise MediaError(f"the file lasts longer than the limit of {MAX_DURATION_S // 3600} hours")
