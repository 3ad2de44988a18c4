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
