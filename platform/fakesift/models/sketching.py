"""From a file's verdicts to its sketch, and from a team's corrections back to the verdicts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fakesift.features.jobs import Extracted
from fakesift.features.perceptual_hash import hash_of_scenes
from fakesift.media.parts import Facts, Kind
from fakesift.models.analyses import ANALYSES
from fakesift.models.classifier import Classifier, Verdict
from fakesift.models.head import KernelHead
from fakesift.models.memory import Memory
from fakesift.models.passages import passages_of
from fakesift.models.sketch import Sketch, signature_of

# How often each extractor's vector is repeated in a signature. A short one would be drowned by a long one beside it.
_REPEATS = {Kind.SCENE: {"vit": 1}, Kind.FACE: {"face_vit": 1}, Kind.SPEECH: {"whisper": 1, "acoustics": 7}}


def sketch_of(extracted: Extracted, verdicts: Sequence[Verdict], classifier: Classifier) -> Sketch:
    """The same for a base model and for all that were adapted from it."""
    assert extracted.facts
    scalers = {
        head.extractor: head.model.standardise for head in classifier.heads if isinstance(head.model, KernelHead)
    }
    signatures, numbers = {}, _sizes(extracted.facts)
    for kind, repeats in _REPEATS.items():
        if (table := extracted.tables.get(kind)) and scalers.keys() >= repeats.keys():
            rows = _most_suspect(verdicts, kind) or passages_of(table.places)[0]
            means = {name: scalers[name](table.vectors[name][rows]).mean(axis=0) for name in repeats}
            # A scaler's rows have unit length, and here each number should count alike.
            parts = [np.tile(mean * len(mean) ** 0.5, repeats[name]) for name, mean in means.items()]
            signatures[kind] = signature_of(np.concatenate(parts))
            numbers |= {name: float(np.mean(column)) for name, column in table.numbers.items()}
    if (faces := extracted.tables.get(Kind.FACE)) is not None:
        numbers["faces"] = len({place.track for place in faces.places})

    log_odds, elsewhere = {}, {}
    for verdict in verdicts:
        name, base, own = verdict.detector.analysis.name, verdict.log_odds - verdict.lift, _signed(verdict, verdicts)
        log_odds[name] = float(base[own].max())
        if not own.all():
            elsewhere[name] = float(base[~own].max())
    return Sketch(extracted.facts.modality, signatures, log_odds, elsewhere, numbers, hash_of_scenes(extracted))


def corrected(verdicts: Sequence[Verdict], sketch: Sketch, memory: Memory) -> list[Verdict]:
    """Only the track that the signature shows is moved, so a crowd gets no more chances of a false alarm."""
    (lifts,) = memory.lifts([sketch])
    own = (lifts[ANALYSES.index(verdict.detector.analysis)] * _signed(verdict, verdicts) for verdict in verdicts)
    return [replace(one, log_odds=one.log_odds + lift, lift=lift) for one, lift in zip(verdicts, own, strict=True)]


def _most_suspect(verdicts: Sequence[Verdict], kind: Kind) -> list[int]:
    own = [(one.log_odds - one.lift, one.evidence) for one in verdicts if one.detector.analysis.kind is kind]
    if not own:
        return []
    log_odds, evidence = max(own, key=lambda one: one[0].max())
    # Rounded, so that taking a lift off again cannot break a tie another way.
    return evidence.passages[int(log_odds.round(9).argmax())]


def _signed(verdict: Verdict, verdicts: Sequence[Verdict]) -> NDArray[np.bool_]:
    """Which of its passages are on the track that the signature shows."""
    evidence = verdict.evidence
    if (kind := verdict.detector.analysis.kind) not in _REPEATS:
        return np.ones(len(evidence.passages), bool)
    track = evidence.places[_most_suspect(verdicts, kind)[0]].track
    return np.array([evidence.places[rows[0]].track == track for rows in evidence.passages])


def _sizes(facts: Facts) -> dict[str, float]:
    sizes = {} if facts.duration_s is None else {"duration_s": facts.duration_s}
    if facts.width and facts.height:
        sizes |= {"megapixels": facts.width * facts.height / 1e6, "aspect_ratio": facts.width / facts.height}
    return sizes
