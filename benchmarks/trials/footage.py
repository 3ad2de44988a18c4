"""The methods for edited video, on edits that are made in the real dev clips. No collection has any."""

from operator import call

import numpy as np
import torch

from fakesift.features.cores import sharing_cores
from fakesift.features.jobs import Job
from fakesift.features.pipeline import Pipeline
from fakesift.features.region_networks import RegionNetworks
from fakesift.features.slices import Slices, split_rows
from fakesift.learning.encode import encoded
from fakesift.learning.fit_frame_head import SHOT_FRAMES, run_makers
from fakesift.learning.stock import clip_of, shots_of
from fakesift.media.parts import Kind
from fakesift.models.bundle import load_bundle
from fakesift.models.cuts import candidates, svm_margins
from intervals import auc_with_interval
from sheets import real_videos

NOTHING = -99


def print_regions(networks, paths):
    shots = [shot for path in paths for shot in shots_of(path, (5,), SHOT_FRAMES)]
    with sharing_cores() as pool:
        runs = list(pool.map(call, run_makers(networks, shots)))
    forged = np.concatenate([run.forged.numpy() for run in runs])
    clips = np.repeat(np.arange(len(shots)), len(forged) // len(shots))
    with torch.inference_mode():
        by_head = np.concatenate([networks.frame_head(run.inputs[None].float())[0][0] for run in runs])
    by_localiser = np.concatenate([run.inputs[:, -2].float().amax((1, 2)) for run in runs])
    for name, scores in (("The LSTM head", by_head), ("The localiser's worst cell", by_localiser)):
        print(f"{name}, by frame, in {len(shots)} clips: {auc_with_interval(forged, scores, clips)}")


def print_cuts(head, paths):
    def highest(frames):
        (extracted,) = Pipeline([Slices.current], cache=False).run([Job(encoded(frames, 25))])
        signals = split_rows(np.concatenate(extracted.tables[Kind.TIMELINE].sequences["slices"]))[1]
        return [
            one.max(initial=NOTHING) for one in (head(signals)[1], svm_margins(signals, candidates(signals), head.svm))
        ]

    def whole_and_cut(seed, path):
        frames, at = clip_of(path, 130, 640 * 360), np.random.default_rng(seed).integers(10, 90)
        return [highest(frames[:100]), highest(frames[:at] + frames[at + 30 :])] if len(frames) == 130 else []

    with sharing_cores() as pool:
        scores = np.array([one for pair in pool.map(whole_and_cut, range(len(paths)), paths) for one in pair])
    clips, is_cut = np.divmod(np.arange(len(scores)), 2)
    for name, own in zip(("Cuts, by the trees", "Cuts, by the paper's SVM"), scores.T, strict=True):
        print(f"{name}, in {len(scores) // 2} clips: {auc_with_interval(is_cut, own, clips)}")


def main(corpus, _):
    bundle, paths = load_bundle(), real_videos(corpus / "index.csv")
    (weights,) = (spec.trained for spec in bundle.extractors if spec.name == "regions")
    print_regions(RegionNetworks.from_bytes(weights), paths)
    print_cuts(bundle.classifier.cuts, paths)
