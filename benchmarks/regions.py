"""Measure the block localiser and the LSTM head on forgeries made from clips that they did not train on.

    python benchmarks/regions.py SHEET [--model BUNDLE] [--ablate]

It forges the sheet's real videos outside the train split, and encodes real and forged runs alike. --ablate also
trains two more heads on the train split, one on the block features alone and one on the CNN's alone.
"""

import argparse
from operator import call
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

from fakesift.domain.classes import Edit
from fakesift.features.cores import sharing_cores
from fakesift.features.frame_head import FROM_BLOCKS, FROM_CNN
from fakesift.features.localiser import by_block
from fakesift.features.region_networks import RegionNetworks
from fakesift.learning.dataset import no_progress
from fakesift.learning.fit_frame_head import SHOT_FRAMES, fit_frame_head, run_makers
from fakesift.learning.labels import training_files
from fakesift.learning.stock import shots_of
from fakesift.learning.workshop import Workshop
from fakesift.models.bundle import load_bundle
from sheets import modality, real_videos


def print_localiser(runs):
    print("| Forgery | Runs | Block AUC | Accuracy | Balanced accuracy | F1 |")
    for edit in Edit:
        own = [run for run in runs if run.edit is edit]
        truth = np.concatenate([run.covered[run.forged].numpy().ravel() > 0.5 for run in own])
        heat = np.concatenate([by_block(run.inputs[run.forged, -2].float().numpy()).ravel() for run in own])
        balanced = ((heat > 0)[truth].mean() + (heat <= 0)[~truth].mean()) / 2
        figures = roc_auc_score(truth, heat), accuracy_score(truth, heat > 0), balanced, f1_score(truth, heat > 0)
        print(f"| {edit} | {len(own)} |", *(f"{figure:.3f} |" for figure in figures))


@torch.inference_mode()
def print_head(name, head, runs):
    truth = np.array([run.forged.numpy() for run in runs])
    log_odds = np.array([head(run.inputs[None].float())[0][0].numpy() for run in runs])
    chosen = [[run.edit in (None, *edits) for run in runs] for edits in (list(Edit), *([edit] for edit in Edit))]
    print(f"| {name} |", *(f"{roc_auc_score(truth[rows].ravel(), log_odds[rows].ravel()):.3f} |" for rows in chosen))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--ablate", action="store_true")
    arguments = parser.parse_args()
    (weights,) = (spec.trained for spec in load_bundle(arguments.model).extractors if spec.name == "regions")
    networks = RegionNetworks.from_bytes(weights)
    shots = [shot for path in real_videos(arguments.sheet) for shot in shots_of(path, (5, 40), SHOT_FRAMES)]
    with sharing_cores() as pool:
        runs = list(pool.map(call, run_makers(networks, shots)))

    print_localiser(runs)
    print("\n| Frame AUC | All |", *(f"{edit} |" for edit in Edit))
    print_head("Block and CNN features", networks.frame_head, runs)
    if arguments.ablate:
        files = training_files(arguments.sheet)
        lessons = Workshop(files, [modality(file) for file in files], no_progress).runs(networks)
        for name, reading in (("Block features alone", FROM_BLOCKS), ("CNN features alone", FROM_CNN)):
            print_head(name, fit_frame_head(lessons, reading), runs)


if __name__ == "__main__":
    main()
