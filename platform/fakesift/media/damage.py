"""Losses that decoders pass over in silence."""

import io
import re
import struct
from typing import Any, BinaryIO

import simplejpeg

MOST_LOST_SHARE = 0.01
_HEAD_BYTES = 8192
_SLACK_BYTES = 4096  # Some recorders count a last buffer that they never write.
_UNKNOWN_SIZES = range(0x7F00_0000, 0x8100_0000), range(0xFF00_0000, 2**32)  # Left by a writer that cannot seek back
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
# In the others, sound may pause, as in a recorded call.
_UNBROKEN_SOUND = ("ogg", "flac", "mpeg", "asf")
_BARE_STREAMS = ("mp3", "aac", "ac3", "eac3")
_LARGEST_BARE_FRAME_BYTES = 4096
_LEAST_HOLE_S = 0.1
# The most bytes of headers between two packets, and how much those within one add to it
_OVERHEADS = {"mpeg": (1024, 1.05), "mpegts": (1024, 1.05), "asf": (4096, 1.05)}


def missing_bytes(file: BinaryIO) -> int:
    """Of the size that the header gives, if they are too many. FFmpeg would take the file for a shorter one."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    tag = file.read(10)
    start = 10 + sum(byte << 7 * place for place, byte in enumerate(tag[:5:-1])) if tag.startswith(b"ID3") else 0
    file.seek(start)
    head = file.read(_HEAD_BYTES).ljust(_HEAD_BYTES + 64, b"\0")
    stated = 0
    if head.startswith((b"RIFF", b"FORM")):
        stated = int.from_bytes(head[4:8], "little" if head.startswith(b"RIFF") else "big")
    elif head.startswith(b"riff"):
        (stated,) = struct.unpack_from("<q", head, 16)
    elif head.startswith(b"caff") and b"data" in head:
        (stated,) = struct.unpack_from(">q", head, head.index(b"data") + 4)
    elif head.startswith(b"\x30\x26\xb2\x75") and _ASF_PROPERTIES in head:
        (stated,) = struct.unpack_from("<q", head, head.index(_ASF_PROPERTIES) + 40)
    elif head.startswith(b"\xff") and (
        xing := re.search(rb"(?:Xing|Info)\0\0\0[\3\7\13\17].{4}(.{4})", head[:64], re.S)
    ):
        stated = start + int.from_bytes(xing[1])
    unknown = stated > 2**40 or any(stated in sizes for sizes in _UNKNOWN_SIZES)
    return stated - size if not unknown and stated - size > max(_SLACK_BYTES, MOST_LOST_SHARE * stated) else 0


class Holes:
    """The time that a demuxer has skipped while it sought its way past damage.

    A leap in time alone proves little, since a still screen needs no frames. One that comes with unread bytes does.
    """

    def __init__(self, format_name: str) -> None:
        self._format, self._is_bare = format_name, format_name in _BARE_STREAMS
        self._overhead_bytes, self._swell = _OVERHEADS.get(format_name, (256, 1))
        self._last_place, self._read_to = -1, 0.0
        self._reached_s: dict[int, float] = {}
        self._suspect: set[int] = set()
        self._swallowed_s = self._bytes_a_second = 0.0
        self.lost_s: dict[int, float] = {}

    def see(self, packet: Any) -> None:
        index = packet.stream.index
        unread = self._unread_bytes(packet)
        if packet.is_corrupt or unread > self._overhead_bytes:
            self._suspect |= set(self._reached_s)
        if packet.pts is None or not packet.size:
            return
        start_s, length_s = (float(ticks * packet.time_base) for ticks in (packet.pts, packet.duration or 0))
        if not length_s and packet.stream.type == "video":
            length_s = float(1 / (packet.stream.guessed_rate or 1))
        hole_s = start_s - self._reached_s.get(index, start_s)
        unbroken = packet.stream.type == "audio" and self._format.startswith(_UNBROKEN_SOUND)
        if hole_s > _LEAST_HOLE_S and (index in self._suspect or (unbroken and length_s)):
            self.lost_s[index] = self.lost_s.get(index, 0) + hole_s
        if not packet.is_corrupt:
            self._suspect.discard(index)
        self._reached_s[index] = max(start_s + length_s, self._reached_s.get(index, start_s))
        if self._is_bare and length_s:
            self._count_rubbish(index, packet.size + unread, length_s)

    def _unread_bytes(self, packet: Any) -> float:
        if packet.pos is None or self._format.startswith("mov"):  # Whose index leads past any damage
            return 0
        unread = max(0, packet.pos - (self._read_to or packet.pos))
        start = self._read_to if packet.pos == self._last_place else packet.pos  # Several may share one block.
        self._last_place, self._read_to = packet.pos, max(self._read_to, start + self._swell * packet.size)
        return float(unread)

    def _count_rubbish(self, index: int, size: float, length_s: float) -> None:
        """A bare stream has no clock, and its parser joins rubbish to a frame. At the end, that is only a tag."""
        if size > _LARGEST_BARE_FRAME_BYTES:
            self._swallowed_s += size / self._bytes_a_second if self._bytes_a_second else 0
        else:
            self.lost_s[index] = self.lost_s.get(index, 0) + self._swallowed_s
            self._swallowed_s, self._bytes_a_second = 0, size / length_s


def jpeg_damage(file: BinaryIO) -> str | None:
    """What libjpeg only warns of, which Pillow does not pass on. From there on the picture is grey or garbled."""
    file.seek(0)
    try:
        simplejpeg.decode_jpeg(content := file.read(), "GRAY", min_height=1, min_width=1, strict=True)
    except ValueError as warning:
        left_over = re.search(r"(\d+) extraneous bytes", str(warning))  # Cameras leave a few.
        if "Corrupt JPEG" in str(warning) and (not left_over or int(left_over[1]) > MOST_LOST_SHARE * len(content)):
            return f"the picture is damaged: {str(warning).partition(': ')[2]}"
    return None
