"""The questions that a scan asks of a file. A model answers those that its training files could teach."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fakesift.domain.classes import Edit, Label, Modality
from fakesift.features.sighting import COPY_MATCH, LOCALISER, LSTM
from fakesift.media.parts import Kind

PRIOR_REAL = 0.5


@dataclass(frozen=True)
class Analysis:
    """Asks whether parts of one kind belong to one of `labels`. It learns from files of the first modality.

    It hears the heads for its own kind, and for parts of the kind `beside` at the same places. One that looks for
    `edits` also reads `measures`, which are named numbers of its parts. `weight` is how common its fakes are taken to
    be, beside those of all the analyses without one. The analysis that it `yields_to` finds fakes that set this one off
    too, and names the class as far as it is itself convinced.
    """

    name: str
    technique: str
    modalities: tuple[Modality, ...]
    kind: Kind
    labels: tuple[Label, ...]
    summary: str
    beside: Kind | None = None
    edits: tuple[Edit, ...] = ()
    measures: tuple[str, ...] = ()
    weight: float | None = None
    yields_to: str | None = None
    reals_below_knot: float = 2 / 3  # Of its calibration

    @property
    def learns_from(self) -> Kind | None:
        """The kind of signature by which a team's labels correct it. No embedding shows that a region is a copy."""
        if self.edits == (Edit.COPY_MOVE,):
            return None
        return Kind.SCENE if self.edits else self.kind


_IMAGE, _VIDEO = (Modality.IMAGE,), (Modality.VIDEO,)
_GENERATED, _DEEPFAKE, _CLONED = (Label.AI_GENERATED,), (Label.DEEPFAKE,), (Label.CLONED,)
_SWAPPED_FACE = "This face resembles those that were swapped, re-enacted or lip-synced."
_GENERATED_FACE = "This face resembles those drawn by a generator."
_LIKE_GENERATED = "resembles the output of generators."

ANALYSES = (
    Analysis("picture", "generated_image", _IMAGE, Kind.SCENE, _GENERATED, f"The picture as a whole {_LIKE_GENERATED}"),
    Analysis("picture face swap", "face_swap", _IMAGE, Kind.FACE, _DEEPFAKE, _SWAPPED_FACE),
    Analysis("picture generated face", "generated_face", _IMAGE, Kind.FACE, _GENERATED, _GENERATED_FACE),
    Analysis(
        "picture copy-move",
        "copy_move",
        _IMAGE,
        Kind.DETAIL,
        _CLONED,
        "The picture as a whole resembles those with a copied region.",
        edits=(Edit.COPY_MOVE,),
        measures=(COPY_MATCH,),
        weight=0.4,
        reals_below_knot=0.96,  # Most real pictures have no match at all, and a weak one says little.
    ),
    Analysis(
        "picture splice",
        "splice",
        _IMAGE,
        Kind.DETAIL,
        _CLONED,
        "The picture as a whole resembles those with a pasted or filled-in region.",
        beside=Kind.SCENE,
        edits=(Edit.SPLICE, Edit.INPAINTING),
        measures=(LOCALISER,),
        weight=0.25,
        yields_to="picture",  # A generated picture looks filled in all over.
    ),
    Analysis("video", "generated_video", _VIDEO, Kind.SCENE, _GENERATED, f"This passage {_LIKE_GENERATED}"),
    Analysis("video face swap", "face_swap", _VIDEO, Kind.FACE, _DEEPFAKE, _SWAPPED_FACE, beside=Kind.MOTION),
    Analysis("video generated face", "generated_face", _VIDEO, Kind.FACE, _GENERATED, _GENERATED_FACE),
    Analysis(
        "video edited region",
        "edited_region",
        _VIDEO,
        Kind.DETAIL,
        _CLONED,
        "This passage resembles those with a copied, pasted or filled-in region.",
        edits=tuple(Edit),
        measures=(LOCALISER, LSTM, COPY_MATCH),
        weight=0.05,
    ),
    Analysis(
        "speech",
        "synthetic_speech",
        (Modality.AUDIO, Modality.VIDEO),
        Kind.SPEECH,
        (Label.AI_GENERATED, Label.CLONED),
        "This speech resembles a synthetic voice; whether it is a stock or a cloned one is advisory.",
    ),
)
BY_NAME = {analysis.name: analysis for analysis in ANALYSES}


def prior_log_odds(ran: NDArray[np.bool_]) -> NDArray[np.float64]:
    """PRIOR_REAL of all files are taken to be real, and the rest are shared among the analyses that ran.

    Those with no weight of their own split one equally, so a file is no more suspect for having a face or a soundtrack.
    The last axis runs over ANALYSES, and one that did not run gets minus infinity.
    """
    stated = np.array([analysis.weight or 0 for analysis in ANALYSES])
    sharing = ran & (stated == 0)
    weights = ran * stated + sharing / sharing.sum(axis=-1, keepdims=True).clip(min=1)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log((1 - PRIOR_REAL) / PRIOR_REAL * weights / weights.sum(axis=-1, keepdims=True)))
