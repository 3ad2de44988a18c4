"""What a file seems to be, for a process that must not run a decoder."""

import subprocess
import sys
from typing import BinaryIO

from fakesift.domain.classes import Modality
from fakesift.domain.errors import MediaError
from fakesift.media.container import CONTAINER_NAMES, NotAContainerError, open_container
from fakesift.media.pictures import FORMAT_NAMES, is_picture
from fakesift.media.sources import mime_type

_NOT_A_CONTAINER = 3
_PROBE_S = 30


def likely_modality(file: BinaryIO) -> Modality:
    """A guess, since a container's signature does not say what is in it. Raises MediaError for what is not media."""
    if is_picture(file):
        return Modality.IMAGE
    family = (mime := mime_type(file)) and mime.partition("/")[0]
    if family in (Modality.VIDEO, Modality.AUDIO):
        return Modality(family)
    if mime or _no_demuxer_opens(file):
        raise MediaError(why_unopened(mime))
    return Modality.VIDEO


def why_unopened(mime: str | None) -> str:
    if mime and mime.startswith(("video/", "audio/")):
        return f"the file is truncated, damaged or of an unsupported kind: its {mime} header cannot be read"
    return (
        f"not a supported media file{f' ({mime})' if mime else ''}: "
        f"fakesift reads {FORMAT_NAMES} pictures, and {CONTAINER_NAMES} video and sound"
    )


def _no_demuxer_opens(file: BinaryIO) -> bool:
    """MPEG-TS and bare sound streams have no signature. Opening one decodes a little, so a child process does it."""
    try:
        probe = subprocess.run(
            [sys.executable, "-P", "-m", __name__], stdin=file, capture_output=True, timeout=_PROBE_S
        )
    except subprocess.TimeoutExpired:
        return False
    return probe.returncode == _NOT_A_CONTAINER


if __name__ == "__main__":
    try:
        with open_container(sys.stdin.buffer):
            pass
    except NotAContainerError:
        sys.exit(_NOT_A_CONTAINER)
