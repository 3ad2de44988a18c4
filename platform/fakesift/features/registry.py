"""Every extractor, by name. A new one is a new file and one entry here."""

from fakesift.domain.errors import BundleError
from fakesift.features.extractor import Extractor, ExtractorSpec
from fakesift.features.statistics import PictureStatistics
from fakesift.features.vit import VitBlocks

EXTRACTORS: tuple[type[Extractor], ...] = (
    VitBlocks,
    PictureStatistics,
)
CURRENT_SPECS = tuple(extractor.current for extractor in EXTRACTORS)


def extractor_for(spec: ExtractorSpec) -> type[Extractor]:
    for extractor in EXTRACTORS:
        if (extractor.current.name, extractor.current.version) == (spec.name, spec.version):
            return extractor
    raise BundleError(
        f"The model needs version {spec.version} of the extractor {spec.name!r}, which this release does not have. "
        "Train it again, or use the release that made it."
    )
