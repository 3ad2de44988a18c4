"""What a file is, from its header alone."""

from typing import BinaryIO

from fakesift.domain.classes import Modality
from fakesift.domain.errors import MediaError
from fakesift.media.container import NotAContainerError, open_container
from fakesift.media.pictures import is_picture, open_picture
from fakesift.media.sniffing import why_unopened
from fakesift.media.sources import mime_type


def modality_of_file(file: BinaryIO) -> Modality:
    """Raises MediaError."""
    if is_picture(file):
        with open_picture(file):
            return Modality.IMAGE
    try:
        with open_container(file) as container:
            return container.modality
    except NotAContainerError as error:
        raise MediaError(why_unopened(mime_type(file))) from error
