"""A scanned file in a few kilobytes: all that selection, drift and retraining need of it. Nothing here needs torch."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import numpy as tensors

from fakesift.domain.classes import Label, Modality
from fakesift.media.parts import Kind

Floats = NDArray[np.float64]
Rows = NDArray[np.float32]
_STEP = 0.6  # In standard deviations: the least error for eight levels of a normal distribution


@dataclass(frozen=True, eq=False)
class Sketch:
    """A signature is the rounded embedding of the most suspect passage of its kind.

    By analysis, `log_odds` are the base model's highest on that passage's track, and `elsewhere` on any other.
    `numbers` are readable measures, by which drift is named.
    """

    modality: Modality
    signatures: dict[Kind, NDArray[np.int8]]
    log_odds: dict[str, float]
    elsewhere: dict[str, float] = field(default_factory=dict)
    numbers: dict[str, float] = field(default_factory=dict)
    perceptual_hash: int | None = None

    def to_bytes(self) -> bytes:
        return zlib.compress(pack_sketches([self]), 1)

    @staticmethod
    def from_bytes(packed: bytes) -> "Sketch":
        return unpack_sketches(zlib.decompress(packed))[0]


@dataclass(frozen=True)
class Case:
    """A labelled sketch. Cases of one `group` are not independent witnesses."""

    sketch: Sketch
    label: Label
    group: str
    weight: float = 1.0


def signature_of(embedding: NDArray[np.floating[Any]]) -> NDArray[np.int8]:
    """Eight odd levels, so that every number keeps its sign."""
    steps = embedding / max(_STEP * np.sqrt(np.square(embedding).mean()), 1e-12)
    return np.asarray(2 * np.floor(steps).clip(-4, 3) + 1, np.int8)


def unit_rows(sketches: Sequence[Sketch], kind: Kind) -> Rows:
    """Their products are cosines. A file with no part of this kind has a row of zeros."""
    length = next((len(one.signatures[kind]) for one in sketches if kind in one.signatures), 0)
    rows = np.zeros((len(sketches), length), np.float32)
    for row, sketch in zip(rows, sketches, strict=True):
        if (signature := sketch.signatures.get(kind)) is not None:
            row[:] = signature
            row /= max(1.0, float(np.linalg.norm(row)))
    return rows


def pack_sketches(sketches: Sequence[Sketch], *, signs_only: bool = False) -> bytes:
    """With `signs_only`, a number takes one bit, and cosines come back about a fifth smaller."""
    lengths = [{kind: len(row) for kind, row in one.signatures.items()} for one in sketches]
    facts = [list((vars(one) | {"signatures": own}).values()) for one, own in zip(sketches, lengths, strict=True)]
    levels = np.concatenate([np.zeros(0, np.int8), *(row for one in sketches for row in one.signatures.values())])
    arrays = {"signs": np.packbits(levels > 0)} if signs_only else {"levels": levels}
    return tensors.save(arrays | {"facts": np.frombuffer(json.dumps(facts).encode(), np.uint8)})


def unpack_sketches(packed: bytes) -> list[Sketch]:
    arrays = tensors.load(packed)
    levels = arrays["levels"] if "levels" in arrays else 2 * np.unpackbits(arrays["signs"]).view(np.int8) - 1
    sketches, start = [], 0
    for modality, lengths, *numbers in json.loads(arrays["facts"].tobytes()):
        signatures = {}
        for kind, length in lengths.items():
            signatures[Kind(kind)], start = levels[start : start + length], start + length
        sketches.append(Sketch(Modality(modality), signatures, *numbers))
    return sketches
