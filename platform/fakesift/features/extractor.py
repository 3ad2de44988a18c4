"""The protocol between decoded media and the models."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from fakesift.features.sighting import Sighting
from fakesift.media.parts import Kind

IDENTITY, IDENTITY_LENGTH = "facenet", 512  # So many of the first numbers in that extractor's vector say who a face is.


@dataclass(frozen=True)
class Extraction:
    """`numbers` go to the ensemble by name. A `vector` or a `sequence`, (steps, n), gets a head."""

    numbers: Mapping[str, float] = field(default_factory=dict)
    vector: NDArray[np.float16] | None = None
    sequence: NDArray[Any] | None = None
    sighting: Sighting | None = None


@dataclass(frozen=True)
class ExtractorSpec:
    """What a bundle records of an extractor, and all that is needed to build it again in another process.

    `trained` holds the weights themselves, where training made them.
    """

    name: str
    version: int
    weights_sha256: str | None = None
    trained: bytes = field(default=b"", compare=False, repr=False)

    def with_trained(self, weights: bytes) -> Self:
        return replace(self, weights_sha256=hashlib.sha256(weights).hexdigest(), trained=weights)


class Extractor(Protocol):
    """Called from several threads at once, with parts of its `kind`.

    One part at a time, since a processor is no faster on more. `describer` joins the threads' parts for a GPU.
    """

    # Part of the cache key and of every bundle: raise the version whenever the numbers change.
    current: ClassVar[ExtractorSpec]
    kind: ClassVar[Kind]
    precision: str

    def __init__(self, spec: ExtractorSpec) -> None: ...

    def extract(self, part: Any) -> Extraction: ...
