"""What a file can be, and what a scan can decide about it."""

from enum import StrEnum


class Modality(StrEnum):
    IMAGE = "image"
    VIDEO = "video"
    AUDIO = "audio"


class Label(StrEnum):
    REAL = "real"
    DEEPFAKE = "deepfake"
    AI_GENERATED = "ai_generated"
    CLONED = "cloned"


FAKE_LABELS = tuple(label for label in Label if label is not Label.REAL)


class Decision(StrEnum):
    CLEAR = "clear"
    REVIEW = "review"
    FLAG = "flag"
    INCONCLUSIVE = "inconclusive"
    ERROR = "error"


class Profile(StrEnum):
    """What is expected of video. Under `continuous`, as for CCTV, cut or duplicated frames make it `cloned`."""

    DEFAULT = "default"
    CONTINUOUS = "continuous"


class Edit(StrEnum):
    """The ways in which a region of a picture or frame becomes `cloned`."""

    COPY_MOVE = "copy_move"
    SPLICE = "splice"
    INPAINTING = "inpainting"


class Strategy(StrEnum):
    """How files are chosen for labelling. docs/learning.md compares them."""

    MIXED = "mixed"
    VARIANCE = "variance"
    MARGIN = "margin"
    CENTROID = "centroid"
    RANDOM = "random"


class GateOutcome(StrEnum):
    PROMOTE = "promote"
    REJECT = "reject"
    INSUFFICIENT_EVIDENCE = "insufficient_evidence"
