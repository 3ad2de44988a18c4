"""The protocol between decoded media and the models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from fakesift.media.pictures import Picture


@dataclass(frozen=True)
class Extraction:
    """`numbers` go to the ensemble under their names. A `vector` gets a head of its own."""

    numbers: Mapping[str, float] = field(default_factory=dict)
    vector: NDArray[np.float16] | None = None


@dataclass(frozen=True)
class ExtractorSpec:
    """What a bundle records of an extractor, and all that is needed to build it again in another process."""

    name: str
    version: int
    weights_sha256: str | None = None


class Extractor(Protocol):
    """Called from several threads at once. A picture's result must not depend on the rest of its batch."""

    # Part of the cache key and of every bundle: raise the version whenever the numbers change.
    current: ClassVar[ExtractorSpec]
    precision: str

    def __init__(self, spec: ExtractorSpec) -> None: ...

    def skip_reason(self, picture: Picture) -> str | None: ...

    def extract(self, batch: Sequence[Picture]) -> list[Extraction]: ...
