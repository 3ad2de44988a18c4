"""Findings about the order of a video's frames: cuts, and frames shown twice."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from fakesift.domain.report import Finding
from fakesift.features.slices import SIGNALS, Slices, split_rows
from fakesift.features.table import FeatureTable
from fakesift.models.cuts import CutHead, Floats
from fakesift.models.repeats import Repeat, find_freezes, find_repeats

FRAME_CUT, FRAME_DUPLICATION = "frame_cut", "frame_duplication"
_CUT = "The picture jumps here: frames were taken out, or other footage begins."


def continuity_findings(timeline: FeatureTable, head: CutHead) -> Iterator[Finding]:
    for track in dict.fromkeys(place.track for place in timeline.places):
        stretches = zip(timeline.places, timeline.sequences[Slices.current.name], strict=True)
        times_s, signals, fingerprints = split_rows(
            np.concatenate([rows for at, rows in stretches if at.track == track])
        )
        for frame, log_odds in zip(*head(signals), strict=True):
            if log_odds > 0:
                at_s = _time_s(times_s, frame)
                score = float(expit(log_odds))
                yield Finding(
                    technique=FRAME_CUT, score=score, frame=int(frame), start_s=at_s, end_s=at_s, summary=_CUT
                )
        for repeat in (*find_repeats(fingerprints), *find_freezes(signals[:, SIGNALS.index("peak_change")])):
            yield _finding_of(repeat, times_s)


def _finding_of(repeat: Repeat, times_s: Floats) -> Finding:
    count, source = len(repeat.frames), f"frame {repeat.source}, at {_time_s(times_s, repeat.source):.1f} s"
    return Finding(
        technique=FRAME_DUPLICATION,
        score=repeat.sureness,
        frame=repeat.frames[0],
        frames=(repeat.frames[0], repeat.frames[-1]),
        start_s=_time_s(times_s, repeat.frames[0]),
        end_s=_time_s(times_s, min(repeat.frames.stop, len(times_s) - 1)),
        summary=f"These {count} frames {'all repeat' if repeat.frozen else 'repeat those from'} {source}.",
    )


def _time_s(times_s: Floats, frame: int) -> float:
    return round(max(0.0, float(times_s[frame])), 3)
