"""Tell real media from fakes: `Scanner().scan(path_or_bytes)` returns a `Report`."""

from typing import TYPE_CHECKING

from fakesift.domain.classes import Decision, Label, Modality, Profile
from fakesift.domain.errors import BundleError, FakesiftError, WeightsError
from fakesift.domain.report import Finding, Report, Skip

if TYPE_CHECKING:
    from fakesift.scan import Scanner

__all__ = [
    "BundleError",
    "Decision",
    "FakesiftError",
    "Finding",
    "Label",
    "Modality",
    "Profile",
    "Report",
    "Scanner",
    "Skip",
    "WeightsError",
]


def __getattr__(name: str) -> object:
    # The models take seconds to import, which `fakesift --help` should not pay.
    if name == "Scanner":
        from fakesift.scan import Scanner

        return Scanner
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
