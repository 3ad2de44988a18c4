"""The boxes that a finding about edited regions stands for."""

from collections.abc import Iterator
from dataclasses import replace

from scipy.special import expit, logit

from fakesift.domain.classes import Edit
from fakesift.domain.report import Finding
from fakesift.features.sighting import Mark, Sighting
from fakesift.media.parts import Box

_SUMMARIES = {
    Edit.COPY_MOVE: "This region matches another down to its grain, and is likelier to be the copy.",
    Edit.SPLICE: "This region's edges and grain suggest that it was pasted in.",
    Edit.INPAINTING: "This region's texture suggests that it was filled in.",
}
_SOURCE = "This region matches another down to its grain, and is likelier to be the source."
_MOST_SHARED = 0.5  # Of the smaller of two boxes, before they count as one region


def boxed_findings(whole: Finding, sighting: Sighting, edits: tuple[Edit, ...]) -> Iterator[Finding]:
    """`whole` is about the part. It stands as it is when no region there is likelier edited than not."""
    marks = shown_marks(sighting, edits, sure_of_copy=edits == (Edit.COPY_MOVE,))
    for mark in marks:
        strongest = max(one.log_odds for one in marks if one.edit is mark.edit)
        score = min(whole.score, float(expit(logit(whole.score) + mark.log_odds - strongest)))
        finding = replace(whole, technique=mark.edit.value, score=score, summary=_SUMMARIES[mark.edit])
        yield replace(finding, box=mark.box, counterpart=mark.source)
        if mark.source:
            yield replace(finding, box=mark.source, counterpart=mark.box, summary=_SOURCE)
    if not marks:
        yield whole


def shown_marks(sighting: Sighting, edits: tuple[Edit, ...], sure_of_copy: bool) -> list[Mark]:
    """Copies come first. They explain the seams that the localiser sees round them, so those are not marked again."""
    ranked = sorted(sighting.marks, key=lambda mark: (mark.source is None, -mark.log_odds))
    shown: list[Mark] = []
    for mark in ranked:
        likely = mark.log_odds > 0 or (sure_of_copy and mark is ranked[0])
        if likely and not any(_repeats(mark, one) for one in shown):
            shown.append(mark)
    return [mark for mark in shown if mark.edit in edits]


def _repeats(mark: Mark, earlier: Mark) -> bool:
    known = list(filter(None, (earlier.box, earlier.source)))
    return all(any(_shared(box, one) > _MOST_SHARED for one in known) for box in filter(None, (mark.box, mark.source)))


def _shared(one: Box, other: Box) -> float:
    width, height = (max(0, min(one[n + 2], other[n + 2]) - max(one[n], other[n])) for n in (0, 1))
    return width * height / max(1, min((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other)))
