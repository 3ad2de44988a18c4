"""A hash that outlasts resizing and recompression, by which near duplicates are grouped. No model reads it."""

from typing import ClassVar

import imagehash
import numpy as np

from fakesift.features.extractor import Extraction, ExtractorSpec
from fakesift.features.jobs import Extracted
from fakesift.media.parts import Kind, Scene


class PerceptualHash:
    current: ClassVar = ExtractorSpec("perceptual_hash", 1)
    kind: ClassVar = Kind.SCENE
    precision = "float32"

    def __init__(self, spec: ExtractorSpec) -> None:
        pass

    def extract(self, part: Scene) -> Extraction:
        return Extraction(vector=imagehash.phash(part.pixels).hash.ravel().astype(np.float16))


def hash_of_scenes(extracted: Extracted) -> int | None:
    """64 bits, of the middle scene, since many videos open alike."""
    if not (scenes := extracted.tables.get(Kind.SCENE)) or PerceptualHash.current.name not in scenes.vectors:
        return None
    bits = scenes.vectors[PerceptualHash.current.name][len(scenes) // 2]
    return int.from_bytes(np.packbits(bits > 0).tobytes())
