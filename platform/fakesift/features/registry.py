"""Every extractor, by name. A new one is a new file and one entry here."""

from collections.abc import Collection, Sequence

from fakesift.domain.errors import BundleError
from fakesift.features.acoustics import Acoustics
from fakesift.features.extractor import Extractor, ExtractorSpec
from fakesift.features.face_vit import FaceRegions
from fakesift.features.facenet import FaceNet
from fakesift.features.fusion import Fusion
from fakesift.features.hardware import has_gpu
from fakesift.features.large_face_vit import LargeFaceRegions
from fakesift.features.perceptual_hash import PerceptualHash
from fakesift.features.regions import Regions
from fakesift.features.shearlets import Shearlets
from fakesift.features.slices import Slices
from fakesift.features.statistics import PictureStatistics
from fakesift.features.temporal import TemporalCepstra
from fakesift.features.vit import VitBlocks
from fakesift.features.whisper import WhisperLayers
from fakesift.media.parts import Kind

# The first of each kind leads: the others only adjust what its head says.
EXTRACTORS: tuple[type[Extractor], ...] = (
    VitBlocks,
    PictureStatistics,
    Shearlets,
    FaceRegions,
    LargeFaceRegions,
    FaceNet,
    TemporalCepstra,
    WhisperLayers,
    Acoustics,
    Regions,
    Fusion,
    Slices,
    PerceptualHash,
)
_NOT_IN_EVERY_RUN = (Shearlets, LargeFaceRegions, Regions, Fusion, PerceptualHash)
_ON_A_GPU = (VitBlocks, FaceRegions, LargeFaceRegions, WhisperLayers)


def specs_for_training(kinds: Collection[Kind]) -> tuple[ExtractorSpec, ...]:
    """Those that are frozen, and that every training run uses."""
    frozen = (one for one in EXTRACTORS if one.kind in kinds and one not in _NOT_IN_EVERY_RUN)
    specs = (FaceNet.installed() if one is FaceNet else one.current for one in frozen)
    return tuple(filter(None, specs))


def gpu_extractors(specs: Sequence[ExtractorSpec]) -> dict[str, Extractor]:
    """Those that would use a GPU, if there is one."""
    heavy = (spec for spec in specs if extractor_for(spec) in _ON_A_GPU)
    return {spec.name: extractor_for(spec)(spec) for spec in heavy if has_gpu()}


def extractor_for(spec: ExtractorSpec) -> type[Extractor]:
    for extractor in EXTRACTORS:
        if (extractor.current.name, extractor.current.version) == (spec.name, spec.version):
            return extractor
    raise BundleError(
        f"The model needs version {spec.version} of the extractor {spec.name!r}, which this release does not have. "
        "Train it again, or use the release that made it."
    )
