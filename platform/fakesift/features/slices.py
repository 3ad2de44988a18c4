"""How each frame of a video follows from the one before it."""

from typing import Any, ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray

from fakesift.features.extractor import Extraction, ExtractorSpec
from fakesift.media.parts import TIMELINE_MARGIN, Kind, Timeline

Floats = NDArray[Any]
# Sizes of the step into a frame, which a cut makes larger than those of its neighbours
STEPS = (
    "slice_shift",
    "slice_error",
    "change",
    "coarse_change",
    "peak_change",
    "unlikeness",
    "rest",
    "peak_rest",
    "drift",
)
OTHERS = (
    "jump",
    "few_jump",
    "many_jump",
    "jump_size",
    "changed_share",
    "light",
    "contrast",
    "returns",
    "before",
    "after",
    "across",
    "swerve",
    "leap",
    "few_leap",
    "many_leap",
    "whole_leap",
    "lasting_leap",
)
SIGNALS = (*STEPS, *OTHERS)
FINGERPRINT_SIDE = 6
_SLICES = slice(8, None, 16)
_MOST_SHIFT_PX = 8
_CELL_PX = 8
_SPAN = 5  # Frames
_OWN = slice(TIMELINE_MARGIN - 1, -TIMELINE_MARGIN)  # Of the steps between thumbnails


class Slices:
    """A row for each frame: its time, its SIGNALS, and a fingerprint by which it can be found again."""

    current: ClassVar = ExtractorSpec("slices", 1)
    kind: ClassVar = Kind.TIMELINE
    precision = "float32"

    def __init__(self, spec: ExtractorSpec) -> None:
        pass

    def extract(self, part: Timeline) -> Extraction:
        frames = part.thumbnails.astype(np.float32)
        signals = _slice_signals(frames) | _frame_signals(frames)
        # Waves short enough to ignore the light, and long enough to outlast compression
        waves = np.cos(np.outer(np.arange(2, 2 + 2 * FINGERPRINT_SIDE, 2) + 1, np.arange(24) + 0.5) * np.pi / 24)
        coarse = _pooled(frames[TIMELINE_MARGIN:-TIMELINE_MARGIN], frames.shape[1] // 24)
        fingerprints = np.einsum("nyb,ay->nab", np.einsum("nyx,bx->nyb", coarse, waves), waves) / 288
        columns = [part.times_s, *(signals[name][_OWN] for name in SIGNALS), fingerprints.reshape(len(coarse), -1)]
        return Extraction(sequence=np.column_stack(columns).astype(np.float32))


def split_rows(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """Times, signals and fingerprints."""
    return rows[:, 0], rows[:, 1 : 1 + len(SIGNALS)], rows[:, 1 + len(SIGNALS) :]


def _slice_signals(frames: Floats) -> dict[str, Floats]:
    """A slice is one row or column from every frame. Each line is slid along the next until they match best."""
    lines = np.concatenate([frames[:, _SLICES], frames[:, :, _SLICES].swapaxes(1, 2)], axis=1)
    length = lines.shape[2] - 2 * _MOST_SHIFT_PX
    shifts = np.array(sorted(range(-_MOST_SHIFT_PX, _MOST_SHIFT_PX + 1), key=abs))  # A tie goes to the least.
    middles = lines[1:, :, _MOST_SHIFT_PX:-_MOST_SHIFT_PX]
    errors = np.array(
        [abs(lines[:-1, :, _MOST_SHIFT_PX + one :][..., :length] - middles).sum(axis=2) for one in shifts]
    )
    return {
        "slice_shift": abs(shifts)[errors.argmin(axis=0)].mean(axis=1),
        "slice_error": errors.min(axis=0).mean(axis=1) / length,
    }


def _frame_signals(frames: Floats) -> dict[str, Floats]:
    light = frames.mean(axis=(1, 2))
    centred = frames - light[:, None, None]
    contrast = np.sqrt(_dot(centred, centred)) + 1
    # As if every frame had the same exposure, but in the grey levels that they have.
    levelled = centred / contrast[:, None, None]
    steps = np.diff(levelled, axis=0)
    steps *= np.minimum(contrast[1:], contrast[:-1])[:, None, None]
    cells = _pooled(abs(steps), _CELL_PX).reshape(len(steps), -1)
    coarse, coarse_steps = _pooled(levelled, 4), _pooled(steps, 4)
    edges = np.diff(coarse, axis=1)[..., 1:] + np.diff(coarse, axis=2)[:, 1:]
    rest, flow = _unexplained(_pooled(centred[1:] + centred[:-1], 2) / 2, _pooled(steps, 2))

    # With a still camera a cut shows only where something moves, so each cell is set against its own past and future.
    usual = np.max([np.roll(cells, lag, axis=0) for lag in (-2, -1, 1, 2)], axis=0)
    jumps = np.sort(np.log((cells + 0.7) / (usual + 0.7)), axis=1)
    # A cut goes further in one step than the footage does in several. A dropped frame does not.
    travelled = _pooled(abs(levelled - np.roll(levelled, _SPAN, axis=0)), _CELL_PX).reshape(len(frames), -1)
    travelled *= contrast[:, None]
    sides = np.array([travelled[:-1], np.roll(travelled, -_SPAN, axis=0)[1:]])
    leaps = np.sort(np.log((cells + 0.7) / (sides.max(axis=0) + 0.7)), axis=1)
    usual_travel = sides.mean(axis=(0, 2)) + 0.1
    # After a flash or a glitch, the picture comes back.
    spans = [(before, after) for before in range(3) for after in range(3) if before + after in (1, 2)]
    apart = [
        abs(np.roll(coarse[1:], -after, 0) - np.roll(coarse[:-1], before, 0)).mean((1, 2)) for before, after in spans
    ]
    earlier, later = np.roll(coarse_steps, 1, axis=0), np.roll(coarse_steps, -1, axis=0)
    swerves = [abs(flow - np.roll(flow, lag, axis=0)).mean(axis=1) for lag in (1, -1)]
    return {
        "change": cells.mean(axis=1),
        "coarse_change": abs(coarse_steps).mean(axis=(1, 2)),
        "peak_change": np.sort(cells, axis=1)[:, -3:].mean(axis=1),
        "unlikeness": 50 * (1 - _cosine(edges[1:], edges[:-1])).clip(min=0),
        "rest": rest.mean(axis=1),
        "peak_rest": np.sort(rest, axis=1)[:, -3:].mean(axis=1),
        "drift": 10 * abs(flow).mean(axis=1),
        "jump": jumps[:, -1],
        "few_jump": jumps[:, -6:].mean(axis=1),
        "many_jump": jumps[:, -40:].mean(axis=1),
        "jump_size": (cells - usual).max(axis=1),
        "changed_share": (cells > 2).mean(axis=1),
        "light": abs(np.diff(light)),
        "contrast": np.minimum(contrast[1:], contrast[:-1]),
        "returns": (np.min(apart, axis=0) + 0.002) / (abs(np.diff(coarse, axis=0)).mean(axis=(1, 2)) + 0.002),
        "before": _cosine(coarse_steps, earlier),
        "after": _cosine(coarse_steps, later),
        "across": _cosine(earlier, later),
        "leap": leaps[:, -1],
        "few_leap": leaps[:, -6:].mean(axis=1),
        "many_leap": leaps[:, -40:].mean(axis=1),
        "whole_leap": np.log((cells.mean(axis=1) + 0.1) / usual_travel),
        "lasting_leap": np.log((np.roll(travelled, -2, axis=0)[1:].mean(axis=1) + 0.1) / usual_travel),
        "swerve": 10 * np.min(swerves, axis=0),
    }


def _unexplained(frames: Floats, steps: Floats) -> tuple[Floats, Floats]:
    """For each cell, what is left of a step once a small motion and a change of light are allowed; and that motion."""
    cell = _CELL_PX // 2
    x, y = (np.roll(frames, -1, axis) - np.roll(frames, 1, axis) for axis in (2, 1))
    mean = _pooled(steps, cell)
    xx, yy, xy, xt, yt, tt = (
        _pooled(a * b, cell) for a, b in ((x, x), (y, y), (x, y), (x, steps), (y, steps), (steps, steps))
    )
    xx, yy = xx + 4, yy + 4
    u, v = (np.array([yy * xt - xy * yt, xx * yt - xy * xt]) / (xx * yy - xy**2)).clip(-0.6, 0.6)
    moved = 2 * (u * xt + v * yt) - (u * u * xx + 2 * u * v * xy + v * v * yy)
    rest = np.sqrt((tt - np.maximum(moved, mean**2)).clip(min=0))
    return rest.reshape(len(steps), -1), np.hstack([u, v]).reshape(len(steps), -1)


def _pooled(frames: Floats, factor: int) -> Floats:
    """All at once, stacked as one tall picture."""
    side = frames.shape[1] // factor
    tall = cv2.resize(frames.reshape(-1, frames.shape[2]), (side, len(frames) * side), interpolation=cv2.INTER_AREA)
    return tall.reshape(len(frames), side, side)


def _dot(one: Floats, other: Floats) -> Floats:
    return np.asarray(np.einsum("nyx,nyx->n", one, other) / one[0].size)


def _cosine(one: Floats, other: Floats) -> Floats:
    return np.asarray((_dot(one, other) + 1e-6) / np.sqrt((_dot(one, one) + 1e-6) * (_dot(other, other) + 1e-6)))
