"""The questions that a scan asks of a file. A model answers those that its training files could teach."""

from dataclasses import dataclass

from fakesift.domain.classes import Label, Modality
from fakesift.media.parts import Kind


@dataclass(frozen=True)
class Analysis:
    """Asks whether parts of one kind belong to one of `labels`. It learns from files of the first modality."""

    name: str
    technique: str
    modalities: tuple[Modality, ...]
    kind: Kind
    labels: tuple[Label, ...]
    summary: str


_IMAGE, _VIDEO = (Modality.IMAGE,), (Modality.VIDEO,)
_GENERATED, _DEEPFAKE, _CLONED = (Label.AI_GENERATED,), (Label.DEEPFAKE,), (Label.CLONED,)
_SWAPPED_FACE = "This face resembles those that were swapped, re-enacted or lip-synced."
_GENERATED_FACE = "This face resembles those drawn by a generator."
_LIKE_GENERATED = "resembles the output of generators."
_LIKE_CLONED = "resembles those with copied or filled-in regions."

ANALYSES = (
    Analysis("picture", "generated_image", _IMAGE, Kind.SCENE, _GENERATED, f"The picture as a whole {_LIKE_GENERATED}"),
    Analysis("picture face swap", "face_swap", _IMAGE, Kind.FACE, _DEEPFAKE, _SWAPPED_FACE),
    Analysis("picture generated face", "generated_face", _IMAGE, Kind.FACE, _GENERATED, _GENERATED_FACE),
    Analysis("picture cloning", "cloned_region", _IMAGE, Kind.SCENE, _CLONED, f"The picture as a whole {_LIKE_CLONED}"),
    Analysis("video", "generated_video", _VIDEO, Kind.SCENE, _GENERATED, f"This passage {_LIKE_GENERATED}"),
    Analysis("video face swap", "face_swap", _VIDEO, Kind.FACE, _DEEPFAKE, _SWAPPED_FACE),
    Analysis("video generated face", "generated_face", _VIDEO, Kind.FACE, _GENERATED, _GENERATED_FACE),
    Analysis("video cloning", "cloned_region", _VIDEO, Kind.SCENE, _CLONED, f"This passage {_LIKE_CLONED}"),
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
