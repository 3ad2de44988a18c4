"""Choosing what to draw for one file, and writing it into a folder of that file's own."""

import io
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from fakesift.domain.errors import MediaError
from fakesift.domain.files import replacing
from fakesift.domain.report import Finding, Report
from fakesift.exhibits import drawings
from fakesift.exhibits.material import Span, Wanted, gather_material
from fakesift.features.jobs import Extracted
from fakesift.features.table import FeatureTable
from fakesift.media.parts import Kind
from fakesift.media.sources import Source, opened
from fakesift.models.analyses import BY_NAME
from fakesift.models.classifier import Verdict
from fakesift.models.continuity import FRAME_CUT, FRAME_DUPLICATION

MOST_OF_A_KIND = 6
_FRAMES_EITHER_SIDE = 50
_SOUND_EITHER_SIDE_S, _LONGEST_SOUND_S = 2, 30
_log = logging.getLogger(__name__)


def write_dossier(
    source: Source, report: Report, extracted: Extracted, verdicts: Sequence[Verdict], root: Path
) -> tuple[str, ...]:
    """The paths of the pictures. The folder is named for the file, its content and the model, so none is shared."""
    name = "upload" if isinstance(source, bytes) else re.sub(r"[^A-Za-z0-9_-]+", "_", Path(source).name)[:80]
    folder = root / f"{name}-{extracted.content_hash[:12]}-{report.model}"
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    try:
        for name, picture in draw_dossier(source, report, extracted, verdicts):
            with replacing(path := folder / name) as partial:
                partial.write_bytes(picture)
            written.append(str(path))
    except MediaError as error:  # It has changed or gone since it was scanned.
        _log.warning("Some evidence for %r could not be drawn: %s", report.path, error)
    return tuple(written)


def draw_dossier(
    source: Source, report: Report, extracted: Extracted, verdicts: Sequence[Verdict]
) -> Iterator[tuple[str, bytes]]:
    """Each PNG picture, with its name. Raises MediaError."""
    for title, figure in _figures(source, report, extracted.tables.get(Kind.DETAIL, FeatureTable()), verdicts):
        figure.savefig(picture := io.BytesIO(), format="png", dpi=110, pil_kwargs={"compress_level": 1})
        yield f"{title}.png", picture.getvalue()


def _figures(
    source: Source, report: Report, details: FeatureTable, verdicts: Sequence[Verdict]
) -> Iterator[tuple[str, Figure]]:
    if report.contributions:
        yield "features", drawings.weights(report.contributions)
    if report.duration_s:
        yield "timeline", drawings.timeline(verdicts, report.findings, report.duration_s)

    breaks, voices, by_frame = [], [], defaultdict(list)
    for finding in sorted(report.findings, key=lambda finding: -finding.score):
        if finding.technique in (FRAME_CUT, FRAME_DUPLICATION):
            breaks.append(finding)
        elif finding.technique == BY_NAME["speech"].technique:
            voices.append(finding)
        else:
            by_frame[finding.frame].append(finding)
    breaks, voices, frames = breaks[:MOST_OF_A_KIND], voices[:MOST_OF_A_KIND], list(by_frame)[:MOST_OF_A_KIND]
    lines = {frame for finding in breaks for frame in _frames_round(finding)}
    with opened(source) as file:
        material = gather_material(file, Wanted(frames, lines, [_sound_round(finding) for finding in voices]))

    size = (report.width or 1, report.height or 1)
    sightings = {place.frame: one for place, one in zip(details.places[::-1], details.sightings[::-1], strict=True)}
    for frame, pixels in material.frames.items():
        suffix = "" if frame is None else f"-frame-{frame}"
        yield f"boxes{suffix}", drawings.boxes(pixels, size, by_frame[frame], sightings.get(frame))
        if frame in sightings:
            yield f"heat-map{suffix}", drawings.heat_map(pixels, size, frame, sightings[frame])
    for finding in breaks:
        if own := {frame: material.lines[frame] for frame in _frames_round(finding) if frame in material.lines}:
            yield f"slice-{finding.technique}-{finding.frame}", drawings.slices(own, finding)
    for finding in voices:
        if samples := material.sounds[span_s := _sound_round(finding)]:
            yield f"spectrogram-{finding.start_s:.1f}s", drawings.spectrogram(np.concatenate(samples), span_s, finding)


def _frames_round(finding: Finding) -> range:
    return range(max(0, (finding.frame or 0) - _FRAMES_EITHER_SIDE), (finding.frame or 0) + _FRAMES_EITHER_SIDE)


def _sound_round(finding: Finding) -> Span:
    start_s = max(0, (finding.start_s or 0) - _SOUND_EITHER_SIDE_S)
    return start_s, min((finding.end_s or 0) + _SOUND_EITHER_SIDE_S, start_s + _LONGEST_SOUND_S)
