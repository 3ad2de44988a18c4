"""Lightweight fusion, frozen and fine-tuned. One collection has nearly all the edits, so groups are left out."""

import zlib
from dataclasses import replace

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from fakesift import Label, Modality, Scanner
from fakesift.features.fusion import Fusion
from fakesift.learning.curriculum import FUSION_SVM
from fakesift.learning.dataset import no_progress
from fakesift.learning.labels import LabelledFile
from fakesift.learning.workshop import Workshop
from fakesift.media.parts import Kind
from trials.bench import DEV, HEADER, Bench, sampled

MOST_FILES, FOLDS = 200, 5


def main(corpus, folder):
    stock = [one for one in sampled(corpus, ["generated-image"], 160) if not one.fake and one.collection != DEV]
    files = [LabelledFile(one.path, Label.REAL, collection=one.collection) for one in stock]
    weights = Workshop(files, [Modality.IMAGE] * len(files), no_progress).fusion_networks()
    fusions = {"frozen": Fusion(Fusion.installed()), "fine-tuned": Fusion(Fusion.current.with_trained(weights))}
    for task in ("splice-inpaint", "copy-move"):
        judged = [
            one if one.collection == DEV else replace(one, collection=str(zlib.crc32(one.group.encode()) % FOLDS))
            for one in sampled(corpus, [task], MOST_FILES)
        ]
        bench = Bench(folder / task, Kind.DETAIL, judged)
        bench.describe({name: lambda part, own=own: {"all": own.extract(part).vector} for name, own in fusions.items()})
        dev = bench.collections == DEV
        paths = [str(one.path) for one in judged if one.collection == DEV]
        found = {report.path: report.score for report in Scanner().scan_many(paths)}
        default = logit([found[path] for path in paths])
        print(HEADER)
        for name in fusions:
            margins = bench.report(f"{task}: {name}", bench.scores(name, ["all"], FUSION_SVM))[:, None]
            known = ~dev & np.isfinite(margins[:, 0])
            added = LogisticRegression().fit(margins[known], bench.fake[known]).decision_function(margins[dev])
            before, after = (roc_auc_score(bench.fake[dev], one) for one in (default, default + added))
            print(f"Added to the default model's log-odds, the dev AUC goes from {before:.3f} to {after:.3f}")
