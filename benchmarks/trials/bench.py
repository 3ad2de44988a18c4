"""What the trials share: a sample of the corpus, its features, and figures with each collection left out."""

import csv
import io
import pickle
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from fakesift.domain.errors import MediaError
from fakesift.features.cores import sharing_cores
from fakesift.learning.augment import Augmentation
from fakesift.learning.examples import Examples, balanced_weights
from fakesift.learning.fit_head import HeadSettings, fit_head
from fakesift.learning.fit_linear import fit_linear
from fakesift.media.reading import reading
from fakesift.media.sources import content_hash
from intervals import auc_with_interval

DEV = "dev"
HEADER = "| Trial | Held out | Mean collection | Worst collection | Dev |\n| --- | --- | --- | --- | --- |"
_LEAST_FILES = 20


@dataclass(frozen=True)
class Sample:
    """A file as `view` shows it. It is left out with its `collection`."""

    path: Path
    fake: bool
    collection: str
    group: str
    view: object = None


def sampled(corpus, tasks, most):
    """Up to `most` training files of each class in each collection, reposted, and then all the reposted dev files."""
    with (corpus / "index.csv").open(encoding="utf-8", newline="") as file:
        rows = sorted((row for row in csv.DictReader(file) if row["task"] in tasks), key=lambda row: row["path"])
    members, dev = defaultdict(list), []
    for row in rows:
        fake, group = row["label"] != "real", row["group"] or row["path"]
        if row["split"] == "train":
            sample = Sample(corpus / row["path"], fake, row["collection"], group, Augmentation(0))
            members[row["collection"], fake].append(sample)
        else:
            dev.append(Sample(corpus / row["reposted"], fake, DEV, group))
    return [sample for some in members.values() for sample in some[:most]] + dev


class Bench:
    """`judged` gives the figures. `extras` are named lists of samples, which teach a head that asks for them."""

    def __init__(self, folder, kind, judged, **extras):
        self.folder, self.kind, self.sets = folder, kind, {"judged": judged, **extras}
        self.fake, self.collections, self.groups = (
            np.array([getattr(one, name) for one in judged]) for name in ("fake", "collection", "group")
        )
        folder.mkdir(parents=True, exist_ok=True)

    def describe(self, describers, of="judged"):
        """Each describer turns a part into named vectors. They are kept in the folder, under the describer's name."""
        paths = {name: self.folder / f"{self.kind}-{of}-{name}.pickle" for name in describers}
        missing = [name for name, path in paths.items() if not path.exists()]
        seconds = defaultdict(list)

        @torch.no_grad()
        def described(sample):
            found = {name: [] for name in missing}
            for part in self.parts(sample):
                for name in missing:
                    started = time.thread_time()
                    found[name].append(describers[name](part))
                    seconds[name].append(time.thread_time() - started)
            return found

        if missing:
            with sharing_cores() as pool:
                results = list(pool.map(described, self.sets[of]))
            for name in missing:
                paths[name].write_bytes(pickle.dumps([one[name] for one in results]))
                print(f"{name}: {1000 * np.mean(seconds[name]):.0f} ms of one core for each part", flush=True)

    def vectors(self, describer, names, of="judged"):
        """One row a part, and the number of each one's sample."""
        files = pickle.loads((self.folder / f"{self.kind}-{of}-{describer}.pickle").read_bytes())
        rows = [np.concatenate([part[name] for name in names]) for parts in files for part in parts]
        return np.array(rows, np.float16), np.repeat(np.arange(len(files)), list(map(len, files)))

    def rows(self, describer, names, extras):
        """The parts of the judged files, then of the extras: vectors, samples, and examples that have no weight yet."""
        sets = {of: self.vectors(describer, names, of) for of in ("judged", *extras)}
        samples = [self.sets[of][number] for of, (_, numbers) in sets.items() for number in numbers]
        labels = np.array(["ai_generated" if one.fake else "real" for one in samples])
        collections = np.array([one.collection for one in samples])
        files, folds = (np.unique(one, return_inverse=True)[1] for one in ([x.path for x in samples], collections))
        vectors = np.concatenate([one for one, _ in sets.values()])
        return vectors, samples, Examples(labels, collections, files, folds, np.zeros(len(samples)))

    def by_file(self, samples, outputs):
        """The mean output of each judged file's parts, or NaN."""
        places = {sample: number for number, sample in enumerate(self.sets["judged"])}
        numbers, count = [places[one] for one in samples if one in places], len(self.fake)
        with np.errstate(invalid="ignore"):
            return np.bincount(numbers, outputs[: len(numbers)], count) / np.bincount(numbers, minlength=count)

    def scores(self, describer, names, settings, extras=(), weigh=lambda _: 1):
        """Each judged file's mean output from a head that was fitted without its collection, or NaN."""
        vectors, samples, examples = self.rows(describer, names, extras)
        weights = weights_of(examples, taught := examples.collections != DEV) * [weigh(one) for one in samples]
        for side in (examples.labels == "real", examples.labels != "real"):
            weights[side] *= taught.sum() / 2 / weights[side].sum()
        fit = fit_head if isinstance(settings, HeadSettings) else fit_linear
        return self.by_file(samples, fit(vectors, replace(examples, weights=weights), settings)[1][:, 0])

    def joined(self, *scores):
        """A weighted sum, as an ensemble starts from. The weights do not see dev."""
        columns = np.column_stack(scores)
        rows = np.isfinite(columns).all(axis=1) & (self.collections != DEV)
        weights = LogisticRegression(class_weight="balanced").fit(columns[rows], self.fake[rows]).coef_[0]
        return columns @ weights.clip(min=0)

    def by_collection(self, scores):
        """The AUC of each collection's files of one class, against all held-out files of the other."""
        held = np.isfinite(scores) & (self.collections != DEV)
        found = {}
        for name in np.unique(self.collections[held]):
            for fake in (False, True):
                if (own := held & (self.collections == name) & (self.fake == fake)).sum() >= _LEAST_FILES:
                    rows = own | (held & (self.fake != fake))
                    found[str(name), fake] = roc_auc_score(self.fake[rows], scores[rows])
        return found

    def report(self, name, scores):
        known, dev, each = np.isfinite(scores), self.collections == DEV, self.by_collection(scores)
        cells = [name, self._auc(scores, known & ~dev), f"{np.mean(list(each.values())):.3f}"]
        cells += [f"{min(each.values()):.3f}", self._auc(scores, known & dev)]
        print(f"| {' | '.join(cells)} |", flush=True)
        return scores

    def _auc(self, scores, rows):
        return auc_with_interval(self.fake[rows], scores[rows], self.groups[rows])

    def parts(self, sample):
        """The first three, as in training."""
        file = io.BytesIO(sample.path.read_bytes())
        try:
            file = io.BytesIO(sample.view(file, content_hash(file))) if sample.view else file
            with reading(file, [self.kind], 1) as (_, parts):
                return [part for part in parts if part.kind is self.kind][:3]
        except MediaError:
            return []


def weights_of(examples, taught):
    weights, some = np.zeros(len(examples)), examples.take(taught)
    weights[taught] = balanced_weights(some.labels, some.collections, some.files)
    return weights


def copies(samples, view, **changes):
    """The training files among them, seen another way."""
    return [replace(one, view=view, **changes) for one in samples if one.collection != DEV]
