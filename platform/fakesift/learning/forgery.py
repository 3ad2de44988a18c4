"""A real file turned into a `cloned` one, as a view that the pipeline can extract and cache."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import BinaryIO

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from fakesift.domain.classes import Edit
from fakesift.domain.errors import MediaError
from fakesift.learning.augment_picture import repost_picture
from fakesift.learning.encode import encoded
from fakesift.learning.forge_region import SHARES, forge
from fakesift.learning.montage import montage
from fakesift.learning.stock import Shot, shots_in, shots_of
from fakesift.media.frames import Pixels

_VERSION = 1  # Part of the cache key: raise it whenever a forgery changes.
_FRAMES = 30
_MONTAGE_SHARE = 0.9  # Of the splices in pictures whose donor has a subject
_COPY_SHARES = (0.003, 0.08)  # Of a picture. Matching can find far smaller regions than the localiser.


@dataclass(frozen=True)
class Forgery:
    """A splice takes its region from `donor`, a file of the same modality."""

    edit: Edit
    donor: Path
    donor_hash: str

    @property
    def key(self) -> str:
        return f"forgery-{_VERSION}-{self.edit}-{self.donor_hash}"

    def __call__(self, file: BinaryIO, content_hash: str) -> bytes:
        if not (shots := shots_in(file, length=_FRAMES)):
            raise MediaError("too small or too short to forge")
        picture_chance = Random(f"{self.key}-{content_hash}")
        chance = np.random.default_rng(picture_chance.getrandbits(64))
        donors = shots_of(self.donor, length=_FRAMES) if self.edit is Edit.SPLICE else []
        frames, _ = forge_shot(shots[0], (donors or shots)[0], self.edit, chance)
        if shots[0].is_video:
            return encoded(frames, int(chance.integers(20, 30)))
        return repost_picture(Image.fromarray(frames[0]), picture_chance, edited=False)


def forge_shot(shot: Shot, donor: Shot, edit: Edit, chance: Generator) -> tuple[list[Pixels], NDArray[np.bool_]]:
    """The forged frames, and their mask."""
    if edit is Edit.SPLICE and not shot.is_video and chance.random() < _MONTAGE_SHARE and donor.subject:
        pixels, mask = montage(shot.frames[0], donor.subject, chance)
        return [pixels], mask
    shares = _COPY_SHARES if edit is Edit.COPY_MOVE and not shot.is_video else SHARES
    return forge(shot.frames, donor.frames, edit, chance, shares)
