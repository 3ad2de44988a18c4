"""The copies of a file that training looks at in its place."""

from dataclasses import dataclass
from random import Random
from typing import BinaryIO

import numpy as np
from PIL import Image

from fakesift.learning.augment_picture import recompress, reframe, repost_picture
from fakesift.learning.augment_sound import repost_sound
from fakesift.learning.augment_video import repost_video
from fakesift.learning.self_blend import self_blend
from fakesift.media.container import open_container
from fakesift.media.faces import find_faces
from fakesift.media.pictures import decode_picture, is_picture

_VERSION = 1  # Part of the cache key: raise it whenever a copy changes.


@dataclass(frozen=True)
class Augmentation:
    """Copy number `seed` of a file, reposted. A picture or recording is first changed in other ways, if `edited`."""

    seed: int
    edited: bool = False

    @property
    def key(self) -> str:
        return f"augment-{_VERSION}-{self.seed}-{self.edited}"

    def __call__(self, file: BinaryIO, content_hash: str) -> bytes:
        if is_picture(file):
            return repost_picture(decode_picture(file).pixels, Random(f"{self.key}-{content_hash}"), self.edited)
        with open_container(file) as container:
            is_video = bool(container.pictures)
        chance = np.random.default_rng([self.seed, int(content_hash, 16)])
        return repost_video(file, chance) if is_video else repost_sound(file, chance, self.edited)


@dataclass(frozen=True)
class SelfBlend:
    """A deepfake made from a real picture: every face is blended with a changed copy of itself, then reposted."""

    seed: int

    @property
    def key(self) -> str:
        return f"self-blend-{_VERSION}-{self.seed}"

    def __call__(self, file: BinaryIO, content_hash: str) -> bytes:
        chance = Random(f"{self.key}-{content_hash}")
        pixels = reframe(decode_picture(file).pixels, chance)
        if not (faces := find_faces(pixels)):
            return recompress(Image.new("RGB", (1, 1)), chance)  # Nothing to learn from, which the cache can remember
        for face in faces:
            pixels = self_blend(pixels, face, np.random.default_rng(chance.getrandbits(64)))
        return recompress(pixels, chance)
