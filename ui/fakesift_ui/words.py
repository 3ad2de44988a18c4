"""The product's terms in plain words."""

from fakesift.domain.classes import Decision, GateOutcome, Label, Modality
from fakesift.domain.service import UNSURE, WITHDRAWN, Reason, Trigger

DECISIONS = {
    Decision.CLEAR: ("Clear", "Too little was found to suspect a fake. That does not prove it authentic."),
    Decision.REVIEW: (
        "Review",
        "There are some signs of manipulation. Real files get this too, so a person should look.",
    ),
    Decision.FLAG: ("Flag", "There are strong signs of manipulation. Have a person check before anyone acts on it."),
    Decision.INCONCLUSIVE: ("Inconclusive", "This file could not be judged, so nothing is known about it either way."),
    Decision.ERROR: ("Could not be read", "Nothing was checked."),
}
LABELS: dict[str, str] = {
    Label.REAL: "Real",
    Label.DEEPFAKE: "Deepfake",
    Label.AI_GENERATED: "AI-generated",
    Label.CLONED: "Cloned",
    UNSURE: "Unsure",
    WITHDRAWN: "Label withdrawn",
}
MEANINGS = {
    Label.REAL: "not manipulated, though perhaps resized, captioned or cut",
    Label.DEEPFAKE: "a face was swapped, re-enacted or lip-synced",
    Label.AI_GENERATED: "the picture, video or voice is synthetic as a whole",
    Label.CLONED: "something was copied, pasted or filled in, or a person's voice was imitated",
}
MODALITIES = {Modality.IMAGE: "Pictures", Modality.VIDEO: "Video", Modality.AUDIO: "Recordings"}
REASONS = {
    Reason.RISK: "It is among the most suspect items that nobody has looked at.",
    Reason.INFORMATIVE: "It is like many other uploads, so your answer will teach the model the most.",
    Reason.DRIFT: "Uploads have changed lately, and it is typical of the new ones.",
    Reason.AUDIT: "It was drawn at random to measure the model, whose verdict is hidden so that yours is your own.",
    Reason.SECOND_OPINION: "Its label is in doubt, and your answer will replace it.",
}
OUTCOMES = {
    GateOutcome.PROMOTE: ("Passed the gate", "clear"),
    GateOutcome.REJECT: ("Rejected", "flag"),
    GateOutcome.INSUFFICIENT_EVIDENCE: ("Not enough evidence", "review"),
}
TRIGGERS = {
    Trigger.MANUAL: "On request",
    Trigger.SCHEDULE: "The schedule",
    Trigger.LABELS: "Enough new labels",
    Trigger.DRIFT: "Changed uploads",
    Trigger.BUDGET: "A new budget",
}
PROVENANCE = ("c2pa", "generator_metadata")
_TERMS = {
    "generated_image": "Generated picture",
    "face_swap": "Swapped face",
    "copy_move": "Copied region",
    "splice": "Pasted region",
    "inpainting": "Filled-in region",
    "frame_cut": "Frames cut out",
    "frame_duplication": "Repeated frames",
    "c2pa": "Content Credentials",
    "vit": "Look of the whole scene",
    "face_vit": "Look of the face",
    "large_face_vit": "Closer look at the face",
    "facenet": "Identity of the face",
    "temporal": "Movement of the face",
    "whisper": "Sound of the voice",
    "acoustics": "Acoustics of the recording",
    "copy_match": "Matching regions",
    "localiser": "Edited-looking blocks",
    "lstm": "Changes between frames",
    "team_labels": "Your team's labels",
    "duration_s": "Length in seconds",
    "flat_share": "Share of flat areas",
    "faces": "Number of faces",
    "score log-odds": "Overall suspicion",
    "picture log-odds": "Suspicion of generated pictures",
    "video log-odds": "Suspicion of generated video",
    "speech log-odds": "Suspicion of synthetic speech",
}


def term(name: str) -> str:
    """For a technique or a feature."""
    if name not in _TERMS and name.endswith(" log-odds"):
        return f"Suspicion of {name.removesuffix(' log-odds').partition(' ')[2]}"
    return _TERMS.get(name, name.replace("_", " ").capitalize())


def clock(seconds: float) -> str:
    return f"{int(seconds // 60)}:{seconds % 60:04.1f}"


def suspicion(score: float) -> int:
    """Never 0 or 100, since no score is proof."""
    return min(99, max(1, round(100 * score)))


def event(action: str) -> str:
    """For an entry of the audit log."""
    return action.replace(".", " ").replace("_", " ").capitalize()
