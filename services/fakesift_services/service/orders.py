"""What passes between the service and its workers. It needs no torch, so neither does the API's process."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from fakesift.domain.classes import Modality, Profile

if TYPE_CHECKING:
    from fakesift.store.schema import Scan

NICENESS = {Modality.IMAGE: 0, Modality.AUDIO: 5, Modality.VIDEO: 15}


@dataclass(frozen=True)
class Brief:
    """What a worker is started with."""

    modalities: tuple[Modality, ...]
    root: str  # The model whose extractors it holds. Each order names one that was adapted from it.
    media_url: str
    trusted_pem: str
    cores: int

    def slots(self, modality: Modality) -> int:
        """Pictures are quick, so the next ones wait at the replica. Two streams, so that a short one can pass."""
        return 2 * self.cores if modality is Modality.IMAGE else 2


@dataclass(frozen=True)
class Deployment:
    """`cpus` are asked of Ray for each replica."""

    brief: Brief
    least: int
    most: int
    cpus: float


@dataclass(frozen=True)
class Order:
    content_id: str
    model: str
    root: str
    profile: Profile
    modality: Modality
    rescan: bool  # Its features may be stored already.

    @classmethod
    def of(cls, scan: "Scan") -> Self:
        return cls(
            scan.content_id, scan.model, scan.root, Profile(scan.profile), Modality(scan.modality), scan.background
        )


@dataclass(frozen=True)
class Scanned:
    report: dict[str, Any]
    features: bytes | None = None
    perceptual_hash: int | None = None
    sketch: bytes | None = None


@dataclass(frozen=True)
class Misrouted:
    """The file's signature suggested another modality than it has."""

    modality: Modality
