"""Teaching the cut head on real clips that were edited at known frames, then encoded again."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import lightgbm
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_curve
from sklearn.svm import LinearSVC

from fakesift.features.slices import Slices, split_rows
from fakesift.learning.edit_clip import edit_clip, relit
from fakesift.learning.encode import encoded
from fakesift.learning.stock import clip_of
from fakesift.media.parts import Kind, Timeline
from fakesift.media.reading import reading
from fakesift.models.cuts import CutHead, Floats, candidates, slice_peaks, tree_inputs

LEAST_CLIPS = 20
SURE_GAP = 10  # Frames. A shorter gap counts for less: unedited video drops a frame or two as well.
_MOST_FRAMES, _LEAST_FRAMES, _MOST_PIXELS = 240, 30, 130_000
_EDITS_A_CLIP = 4
_FOLDS = 4
_TREES = {
    "objective": "binary",
    "num_iterations": 400,
    "num_leaves": 10,
    "learning_rate": 0.06,
    "extra_trees": True,
    "feature_fraction": 0.3,
    "max_bin": 63,
    "lambda_l2": 5,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "seed": 0,
    "verbosity": -1,
}


@dataclass(frozen=True)
class CutClip:
    """`cuts` is as in `Edited`."""

    signals: Floats
    cuts: dict[int, int]


def cut_clips(path: Path, other: Path, seed: int) -> list[CutClip]:
    """Several edits of one video, with frames of the other inserted. None if it is too short."""
    frames, chance = clip_of(path, _MOST_FRAMES, _MOST_PIXELS), np.random.default_rng(seed)
    if len(frames) < _LEAST_FRAMES:
        return []
    foreign, clips = clip_of(other, _LEAST_FRAMES, _MOST_PIXELS) or frames[::-1], []
    for number in range(_EDITS_A_CLIP):
        edited = edit_clip(frames[:: -1 if number % 2 else 1], foreign, chance)
        shown = relit(edited.frames, chance) if chance.random() < 0.4 else edited.frames
        video = encoded(shown, int(chance.integers(20, 31)), keyframe_every=int(chance.choice([12, 30, 60, 250])))
        clips.append(CutClip(signals_of(video), edited.cuts))
    return clips


def signals_of(video: bytes) -> Floats:
    with reading(io.BytesIO(video), [Kind.TIMELINE]) as (_, parts):
        rows = [Slices(Slices.current).extract(part).sequence for part in parts if isinstance(part, Timeline)]
    return split_rows(np.concatenate(rows))[1]  # type: ignore[arg-type]


def fit_cuts(videos: Sequence[Sequence[CutClip]]) -> CutHead | None:
    """Its bias puts zero where videos that were held out get their best F1. None if there are too few."""
    if sum(any(clip.cuts for clip in clips) for clips in videos) < LEAST_CLIPS:
        return None
    lessons = [(number, clip, _taught_frames(clip)) for number, clips in enumerate(videos) for clip in clips]
    folds = np.concatenate([np.full(len(frames), number % _FOLDS) for number, _, frames in lessons])
    gaps = np.array([clip.cuts.get(frame, -1) for _, clip, frames in lessons for frame in frames.tolist()])
    is_cut, weights = gaps >= 0, np.where(gaps > 0, np.minimum(1, gaps / SURE_GAP) ** 2, 1)
    if len(set(is_cut)) < 2:
        return None

    peaks = np.concatenate([slice_peaks(clip.signals, frames) for _, clip, frames in lessons])
    fitted = LinearSVC(dual=False).fit(peaks, is_cut, weights)
    svm = (float(fitted.coef_[0, 0]), float(fitted.coef_[0, 1]), float(fitted.intercept_[0]))
    inputs = np.concatenate([tree_inputs(clip.signals, frames, svm) for _, clip, frames in lessons])

    def fit(rows: NDArray[np.bool_]) -> lightgbm.Booster:
        return lightgbm.train(_TREES, lightgbm.Dataset(inputs[rows], is_cut[rows], weight=weights[rows]))

    held_out = np.zeros(len(gaps))
    for fold in np.unique(folds):
        held_out[folds == fold] = fit(folds != fold).predict(inputs[folds == fold], raw_score=True)
    # Real video is cut far less often than these clips, so a false cut counts double.
    precision, recall, levels = precision_recall_curve(is_cut, held_out, sample_weight=weights * np.where(is_cut, 1, 2))
    best = (precision * recall / (precision + recall + 1e-9))[:-1].argmax()
    return CutHead(svm, fit(folds >= 0), -float(levels[best]))


def _taught_frames(clip: CutClip) -> NDArray[np.intp]:
    """Not those just beside a cut, where a finding would be neither right nor wrong."""
    beside = [cut + offset for cut in clip.cuts for offset in (-2, -1, 1, 2)]
    return np.setdiff1d(candidates(clip.signals), np.setdiff1d(beside, list(clip.cuts))).astype(np.intp)
