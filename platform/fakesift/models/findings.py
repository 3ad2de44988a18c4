"""Where in a file a verdict points."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fakesift.domain.report import Finding
from fakesift.models.classifier import Verdict
from fakesift.models.evidence import Evidence
from fakesift.models.passages import PASSAGE_S
from fakesift.models.region_findings import boxed_findings

_TOWERING_SPREADS = 3


def findings_of(verdict: Verdict, least_log_odds: float, duration_s: float | None) -> Iterator[Finding]:
    """One for each unbroken run of suspect passages on a track. Its box and frame are its most suspect part's."""
    analysis, evidence = verdict.detector.analysis, verdict.evidence
    for run in _runs(verdict, _suspects(verdict, least_log_odds)):
        rows = _trimmed(sorted({row for number in run for row in evidence.passages[number]}), verdict)
        worst = evidence.places[worst_row := max(rows, key=evidence.lead_by_part.__getitem__)]
        start_s, end_s = evidence.places[rows[0]].start_s, evidence.places[rows[-1]].end_s
        finding = Finding(
            technique=analysis.technique,
            score=float(expit(verdict.weighed[run].max())),
            box=worst.box,
            frame=worst.frame,
            start_s=None if start_s is None else round(max(0, start_s), 3),
            end_s=None if end_s is None else round(min(end_s, duration_s or end_s), 3),
            summary=analysis.summary,
        )
        if analysis.edits:
            finding = replace(finding, frames=_frame_range(evidence, rows))
        yield from (
            boxed_findings(finding, evidence.sightings[worst_row], analysis.edits) if analysis.edits else [finding]
        )


def _frame_range(evidence: Evidence, rows: list[int]) -> tuple[int, int] | None:
    """From the first to the last frame that the LSTM head found edited, if it looked at any."""
    judged = {
        (evidence.places[row].frame or 0) + offset: log_odds
        for row in rows
        for offset, log_odds in enumerate(evidence.sightings[row].by_frame)
    }
    least = min(0.0, max(judged.values(), default=0.0))
    edited = [frame for frame, log_odds in judged.items() if log_odds >= least]
    return (min(edited), max(edited)) if edited else None


def _suspects(verdict: Verdict, least_log_odds: float) -> NDArray[np.intp]:
    """Where passages tower over their track, only they are named, so that doubtful footage does not hide them."""
    log_odds, evidence = verdict.weighed, verdict.evidence
    suspect = log_odds >= least_log_odds
    tracks = np.array([evidence.places[rows[0]].track for rows in evidence.passages])
    for track in np.unique(tracks[suspect]):
        own = tracks == track
        towering = log_odds[own] - np.median(log_odds[own]) > _TOWERING_SPREADS * verdict.detector.pooling.spread
        if towering.any():
            suspect[own] &= towering
    return np.flatnonzero(suspect)


def _runs(verdict: Verdict, suspects: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    places, passages = verdict.evidence.places, verdict.evidence.passages
    joins = ((places[passages[one][-1]], places[passages[other][0]]) for one, other in pairwise(suspects))
    breaks = [
        last.track != first.track or (first.start_s or 0) - (last.end_s or 0) >= PASSAGE_S for last, first in joins
    ]
    return np.split(suspects, np.flatnonzero(breaks) + 1) if len(suspects) else []


def _trimmed(rows: list[int], verdict: Verdict) -> list[int]:
    """A passage at either end may straddle the edge of the fake. Drop a part that is more like the rest of the file."""
    outputs = verdict.evidence.lead_by_part
    if len(rest := np.delete(outputs, rows)) < len(rows):
        return rows
    alike = outputs[rows] >= min(outputs[rows].max(), (outputs[rows].max() + np.median(rest)) / 2)
    return rows[int(not alike[0]) : len(rows) - int(not alike[-1])]
