"""Each kind of exhibit, as a figure. None holds any text that came with the file."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image
from scipy.special import expit

from fakesift.domain.report import Contribution, Finding
from fakesift.exhibits.material import SLICE_HEIGHTS, SLICE_WIDTH_PX, Span
from fakesift.features.sighting import Sighting
from fakesift.media.frames import Pixels
from fakesift.media.parts import SAMPLE_RATE, Samples
from fakesift.models.classifier import Verdict

Size = tuple[int, int]
# Told apart with any kind of colour blindness
_SUSPECT, _SOURCE, _LINE = "#d55e00", "#0072b2", "#f0e442"
_WIDTH_IN = 9
_FEATURE_NAMES = {
    "vit": "Look of the whole picture",
    "face_vit": "Look of the face",
    "large_face_vit": "Closer look at the face",
    "facenet": "Identity of the face",
    "temporal": "Movement of the face",
    "whisper": "Sound of the speech",
    "acoustics": "Spectrum and pulses of the voice",
    "copy_match": "Match between two regions",
    "localiser": "Seams and grain of a region",
    "lstm": "A region over consecutive frames",
    "fusion": "Look of the picture to small networks",
}


def boxes(pixels: Image.Image, size: Size, findings: Sequence[Finding], sighting: Sighting | None) -> Figure:
    """The findings of one frame, with lines between the matching points of a source and its copy."""
    whole = ", ".join(_named(finding) for finding in findings if not finding.box)
    figure, axes = _showing(pixels, size, f"As a whole: {whole}" if whole else "Suspect regions", findings[0].frame)
    copies = {(mark.box, mark.source): mark for mark in sighting.marks if mark.source} if sighting else {}
    for finding in findings:
        if mark := copies.get((finding.box, finding.counterpart)):  # type: ignore[arg-type]
            for x, y, copy_x, copy_y in mark.matches:
                axes.plot([x, copy_x], [y, copy_y], ".-", color=_LINE, linewidth=0.6, markersize=3)
        if finding.box:
            left, top, right, bottom = finding.box
            is_source = (finding.counterpart, finding.box) in copies
            colour, label = (_SOURCE, "source") if is_source else (_SUSPECT, _named(finding))
            axes.add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, color=colour, linewidth=2))
            axes.text(left, top, label, color="white", size=9, va="bottom", bbox={"color": colour, "pad": 1.5})
    return figure


def heat_map(pixels: Image.Image, size: Size, frame: int | None, sighting: Sighting) -> Figure:
    figure, axes = _showing(pixels.convert("L").convert("RGB"), size, "Signs of editing, block by block", frame)
    chances = expit(sighting.heat)
    drawn = axes.imshow(chances, "inferno", vmin=0, vmax=1, alpha=0.55, extent=(0, *size, 0), aspect=axes.get_aspect())
    figure.colorbar(drawn, shrink=0.7, label="Chance that the block was pasted or filled in")
    return figure


def timeline(verdicts: Sequence[Verdict], findings: Sequence[Finding], duration_s: float) -> Figure:
    figure = Figure((_WIDTH_IN, 3.5), layout="constrained")
    axes = figure.subplots()
    for number, verdict in enumerate(verdicts):
        places, passages = verdict.evidence.places, verdict.evidence.passages
        starts_s, ends_s = zip(*((places[one[0]].start_s, places[one[-1]].end_s) for one in passages), strict=True)
        label = verdict.detector.analysis.technique.replace("_", " ")
        axes.hlines(expit(verdict.weighed), starts_s, ends_s, f"C{number}", label=label, linewidth=2.5)
    spans = [(one.start_s, one.end_s - one.start_s) for one in findings if one.start_s is not None and one.end_s]
    axes.broken_barh(spans, (-0.1, 0.06), color=_SUSPECT, linewidth=2, label="findings")
    axes.set(xlim=(0, duration_s), ylim=(-0.12, 1.03), xlabel="Seconds", ylabel="Chance of a fake, by each analysis")
    axes.set_title("Score along the timeline")
    figure.legend(loc="outside right center")
    return figure


def slices(lines: Mapping[int, Pixels], finding: Finding) -> Figure:
    """`lines` are those of consecutive frames round the finding."""
    first, last = min(lines), max(lines)
    figure = Figure((_WIDTH_IN, 6), layout="constrained")
    stacks = np.stack([lines[frame] for frame in sorted(lines)], axis=2)
    for axes, stack, height in zip(figure.subplots(len(stacks), sharex=True), stacks, SLICE_HEIGHTS, strict=True):
        axes.imshow(stack, aspect="auto", extent=(first, last + 1, SLICE_WIDTH_PX, 0), interpolation="nearest")
        axes.set(yticks=[], ylabel=f"Row {height:.0%} down", xlim=(first, last + 1))
        # Arrows, since a line would hide the very break that it marks.
        edges = [finding.frame, finding.frames[1] + 1] if finding.frames else [finding.frame]
        for y, arrow in ((-12, "v"), (SLICE_WIDTH_PX + 12, "^")):
            shown = [edge for edge in edges if edge and edge <= last + 1]
            axes.plot(shown, [y] * len(shown), arrow, color=_SUSPECT, markersize=9, clip_on=False)
    figure.supxlabel("Frame. Each gives one row of pixels, so unbroken footage draws unbroken streaks.", size=10)
    figure.suptitle(f"{_named(finding).capitalize()} at frame {finding.frame}, {finding.start_s:.2f} s")
    return figure


def spectrogram(samples: Samples, span_s: Span, finding: Finding) -> Figure:
    figure = Figure((_WIDTH_IN, 3.5), layout="constrained")
    axes = figure.subplots()
    extent = (span_s[0], span_s[0] + len(samples) / SAMPLE_RATE)
    # A little noise, or digital silence would have no logarithm.
    dithered = np.pad(samples, (0, 512)) + np.random.default_rng(0).normal(0, 1e-5, len(samples) + 512)
    axes.specgram(dithered, NFFT=512, Fs=SAMPLE_RATE, noverlap=352, xextent=extent, cmap="magma", vmin=-120)
    axes.axvspan(finding.start_s or 0, finding.end_s or 0, 0.01, 0.99, fill=False, color="cyan", linewidth=2.5)
    axes.set(xlim=extent, xlabel="Seconds", ylabel="Hz")
    axes.set_title(f"{_named(finding).capitalize()} from {finding.start_s:.1f} to {finding.end_s:.1f} s")
    return figure


def weights(contributions: Sequence[Contribution]) -> Figure:
    figure = Figure((_WIDTH_IN, 1.3 + 0.45 * len(contributions)), layout="constrained")
    axes = figure.subplots()
    names = [_FEATURE_NAMES.get(one.feature, one.feature.replace("_", " ").capitalize()) for one in contributions]
    values = [one.log_odds for one in contributions]
    axes.barh(names, values, color=[_SUSPECT if value > 0 else _SOURCE for value in values])
    axes.axvline(0, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.set(title="What weighed most", xlabel="Log-odds: to the left for real, to the right for fake")
    return figure


def _showing(pixels: Image.Image, size: Size, title: str, frame: int | None) -> tuple[Figure, Axes]:
    height_in = np.clip(_WIDTH_IN * size[1] / size[0], 2, 11)
    figure = Figure((np.clip(height_in * size[0] / size[1], 5, _WIDTH_IN), height_in + 0.4), layout="constrained")
    axes = figure.subplots()
    axes.imshow(pixels, extent=(0, *size, 0))
    axes.set(xlim=(0, size[0]), ylim=(size[1], 0), title=title if frame is None else f"{title}, frame {frame}")
    axes.set_axis_off()
    return figure, axes


def _named(finding: Finding) -> str:
    return f"{finding.technique.replace('_', ' ')} ({min(finding.score, 0.99):.0%})"
