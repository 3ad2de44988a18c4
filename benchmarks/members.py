"""For each task of a gathered corpus, the whole model's AUC beside that of its best analysis or head.

    python benchmarks/members.py CORPUS [--model BUNDLE]

It takes the reposted files outside the train split. A member ranks last the files that it could not look at.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from fakesift.features.jobs import Job
from fakesift.features.pipeline import Pipeline
from fakesift.models.bundle import load_bundle
from fakesift.models.reporting import report_with_verdicts

LAST = -1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    with (arguments.corpus / "index.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] != "train"]
    bundle = load_bundle(arguments.model)
    whole, members = np.full(len(rows), 0.5), defaultdict(lambda: np.full(len(rows), LAST))
    for extracted in Pipeline(bundle.extractors).run([Job(arguments.corpus / row["reposted"]) for row in rows]):
        report, verdicts = report_with_verdicts(extracted, None, bundle)
        if report.score is not None:
            whole[extracted.index] = report.score
        for verdict in verdicts:
            technique = verdict.detector.analysis.technique
            members[technique][extracted.index] = verdict.highest
            for head, column in verdict.evidence.signs.items():
                members[f"{technique}: {head}"][extracted.index] = np.nan_to_num(column, nan=LAST).max()

    fake, tasks = np.array([row["label"] != "real" for row in rows]), np.array([row["task"] for row in rows])
    print("| Task | Model | Best member | Its AUC | Difference |")
    for task in np.unique(tasks):
        own = tasks == task
        together = roc_auc_score(fake[own], whole[own])
        alone, best = max((roc_auc_score(fake[own], column[own]), name) for name, column in members.items())
        print(f"| {task} | {together:.3f} | {best} | {alone:.3f} | {together - alone:+.3f} |")


if __name__ == "__main__":
    main()
