"""From an open file of any kind to its parts. The content decides what it is, never the name."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from typing import BinaryIO

import numpy as np

from fakesift.domain.classes import Modality
from fakesift.domain.errors import MediaError
from fakesift.media.container import NotAContainerError, open_container
from fakesift.media.damage import jpeg_damage
from fakesift.media.parts import Detail, Facts, Kind, Part
from fakesift.media.pictures import Picture, PictureFile, is_picture, open_picture
from fakesift.media.sampling import Sample, Sampler
from fakesift.media.sniffing import why_unopened
from fakesift.media.sources import mime_type
from fakesift.media.stamps import generator_stamp
from fakesift.media.streams import stream_parts

READER_VERSION = 4  # Part of the cache key: raise it whenever the parts change.
KINDS_OF = {
    Modality.IMAGE: (Kind.SCENE, Kind.FACE, Kind.DETAIL),
    Modality.VIDEO: tuple(Kind),
    Modality.AUDIO: (Kind.SPEECH,),
}


@contextmanager
def reading(file: BinaryIO, kinds: Collection[Kind], threads: int = 1) -> Iterator[tuple[Facts, Iterator[Part]]]:
    """The facts, which are complete once the parts have been taken. Either step may raise MediaError.

    Parts of other kinds than those asked for may come too, where they cost nothing more.
    """
    if is_picture(file):
        with open_picture(file) as pictures:
            facts = Facts(Modality.IMAGE)
            yield facts, _picture_parts(pictures, file, kinds, facts)
        return
    try:
        with open_container(file, threads) as container:
            facts = Facts(container.modality, generator_stamp=generator_stamp(container.metadata))
            yield facts, stream_parts(container, kinds, facts)
    except NotAContainerError as error:
        raise MediaError(why_unopened(mime_type(file))) from error


def _picture_parts(pictures: PictureFile, file: BinaryIO, kinds: Collection[Kind], facts: Facts) -> Iterator[Part]:
    first = pictures.picture()
    facts.width, facts.height = first.width, first.height
    facts.generator_stamp = generator_stamp(pictures.metadata)
    if pictures.is_jpeg and (damage := jpeg_damage(file)):
        facts.lost |= dict.fromkeys(KINDS_OF[Modality.IMAGE], damage)
    try:
        for sample in _samples(pictures, kinds, first):
            if sample.picture.why_unjudgeable:
                facts.absent |= dict.fromkeys((Kind.SCENE, Kind.DETAIL), sample.picture.why_unjudgeable)
            yield from sample.parts
            for scene in sample.scenes if Kind.DETAIL in kinds else ():
                yield Detail(np.asarray(scene.pixels)[None], (sample.picture.width, sample.picture.height), scene.place)
    except MediaError as error:
        facts.lost |= dict.fromkeys(KINDS_OF[Modality.IMAGE], f"some of its frames cannot be read: {error}")


def _samples(pictures: PictureFile, kinds: Collection[Kind], first: Picture) -> Iterator[Sample]:
    tracks = count()
    if not pictures.has_several:
        yield Sampler(kinds, tracks).still(first, page=None)
    elif pictures.has_pages:
        for page, _ in enumerate(pictures.durations_s()):
            yield Sampler(kinds, tracks).still(pictures.picture(), page)
    else:
        sampler, start_s = Sampler(kinds, tracks, pictures.guessed_length_s()), 0.0
        for index, duration_s in enumerate(pictures.durations_s()):
            if sample := sampler.offer(index, start_s, start_s + duration_s, pictures.picture):
                yield sample
            start_s += duration_s
