"""MICC-F220 as found: a model's accuracy, and lightweight fusion under the paper's split and under a split by scene.

    python benchmarks/micc.py SHEET [--model BUNDLE]

The SVMs are trained on MICC-F220 itself, as the paper's was, and are thrown away.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit

from fakesift import Decision, Label, Scanner
from fakesift.features.fusion import Fusion
from fakesift.features.jobs import Job
from fakesift.features.pipeline import Pipeline
from fakesift.learning.curriculum import FUSION_SVM
from fakesift.learning.dataset import extract_in_order, no_progress
from fakesift.learning.examples import NO_FOLD, Examples
from fakesift.learning.fit_linear import fit_linear
from fakesift.learning.labels import evaluation_files
from fakesift.media.parts import Kind

SPLITS, TESTED = 100, 66


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    files = [file for file in evaluation_files(arguments.sheet) if file.collection == "micc-f220"]
    labels = np.array([str(file.label) for file in files])
    forged = labels != Label.REAL

    decisions = {one.path: one.decision for one in Scanner(arguments.model).scan_many([file.path for file in files])}
    flagged = np.array([decisions[str(file.path)] is Decision.FLAG for file in files])
    print(
        f"The model: accuracy {(flagged == forged).mean():.1%}. It flags {flagged[forged].sum()} of {forged.sum()} "
        f"forgeries and {flagged[~forged].sum()} of {(~forged).sum()} real pictures."
    )

    results = extract_in_order(Pipeline([Fusion.installed()]), [Job(file.path) for file in files], no_progress)
    vectors = np.concatenate([one.tables[Kind.DETAIL].vectors["fusion"] for one in results])
    splitters = {
        f"random {len(files) - TESTED}/{TESTED} split": ShuffleSplit(SPLITS, test_size=TESTED, random_state=0),
        "split by scene": GroupShuffleSplit(SPLITS, test_size=TESTED / len(files), random_state=0),
    }
    for name, splitter in splitters.items():
        accuracies = []
        groups = [file.group for file in files] if isinstance(splitter, GroupShuffleSplit) else None
        for taught, tested in splitter.split(vectors, groups=groups):
            examples = Examples(
                labels, labels, np.arange(len(files)), np.full(len(files), NO_FOLD), np.ones(len(files))
            )
            head, _ = fit_linear(vectors[taught], examples.take(taught), FUSION_SVM)
            accuracies.append(((head(vectors[tested])[:, 0] > 0) == forged[tested]).mean())
        low, high = np.quantile(accuracies, [0.05, 0.95])
        print(f"Fusion, {name}: accuracy {np.mean(accuracies):.1%} ({low:.1%} to {high:.1%} in 9 of 10 draws)")


if __name__ == "__main__":
    main()
