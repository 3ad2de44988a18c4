"""The learning loop on plain files: choosing what to label, adapting a bundle, and comparing two folders."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fakesift.domain.classes import Modality, Strategy
from fakesift.domain.errors import LabelsError
from fakesift.features.jobs import Job, RunnerFactory
from fakesift.features.perceptual_hash import PerceptualHash
from fakesift.features.pipeline import Pipeline
from fakesift.learning.adapt import LEAST_REALS_FOR_THRESHOLDS, Adapted, adapt, effective_count, reals_of
from fakesift.learning.dataset import CONTRADICTED, LeftOut, Progress, contradicted, no_progress
from fakesift.learning.drift import Drift, find_drift
from fakesift.learning.fit_correction import teaches
from fakesift.learning.labels import LabelledFile
from fakesift.learning.selection import select
from fakesift.models.analyses import ANALYSES
from fakesift.models.bundle import Bundle
from fakesift.models.reporting import report_with_verdicts
from fakesift.models.sketch import Case, Sketch
from fakesift.models.sketching import sketch_of
from fakesift.models.thresholds import Budget

Paths = Iterable[str | os.PathLike[str]]


@dataclass(frozen=True)
class Choice:
    path: str
    modality: Modality
    score: float
    cluster: int
    reason: str


@dataclass(frozen=True)
class Sketched:
    path: str
    content_hash: str
    score: float
    sketch: Sketch


@dataclass
class Learner:
    """Files that cannot be read or judged are added to `left_out`."""

    bundle: Bundle
    runner: RunnerFactory = Pipeline
    progress: Progress = no_progress
    left_out: list[LeftOut] = field(default_factory=list)

    def select(
        self, paths: Paths, count: int, labelled: Sequence[LabelledFile] = (), strategy: Strategy = Strategy.MIXED
    ) -> list[Choice]:
        """Up to `count` of the files, the best first. None duplicates another, or one that is `labelled`.

        The labels also steer the choice towards where they show the model to be wrong.
        """
        pool, known = self.sketched(paths, (file.path for file in labelled))
        memory = self.bundle.memory
        if cases := self._cases({str(file.path): file for file in labelled}, known):
            memory = adapt(memory, cases).memory
        seen = {one.content_hash for one in known}
        pool = list({one.content_hash: one for one in reversed(pool) if one.content_hash not in seen}.values())[::-1]
        picks = select(memory, _sketches(pool), count, _sketches(known), strategy)
        chosen = ((pool[pick.index], pick) for pick in picks)
        return [Choice(one.path, one.sketch.modality, one.score, pick.cluster, pick.reason) for one, pick in chosen]

    def drift(self, old: Paths, new: Paths) -> tuple[list[Drift], list[str]]:
        """With the paths that the clusters' members number."""
        before, after = self.sketched(old, new)
        return find_drift(self.bundle.memory, _sketches(before), _sketches(after)), [one.path for one in after]

    def adapt(
        self, files: Sequence[LabelledFile], budget: Budget | None = None, unlabelled: Paths = (), triplet: bool = False
    ) -> tuple[Bundle, Adapted]:
        """A bundle that has learned from `files`, and from all that this one had."""
        labelled, others = self.sketched((file.path for file in files), unlabelled)
        if not (cases := self._cases({str(file.path): file for file in files}, labelled)):
            raise LabelsError(f"No file can teach. The first, {self.left_out[0].path}: {self.left_out[0].reason}.")
        known, held = {one.content_hash for one in labelled}, _for_calibration(cases)
        adapted = adapt(
            self.bundle.memory,
            [case for case in cases if id(case) not in held],
            [case for case in cases if id(case) in held],
            _sketches(one for one in others if one.content_hash not in known),
            triplet,
        )
        return self.bundle.adapted(adapted.memory, budget), adapted

    def sketched(self, *sets: Paths) -> list[list[Sketched]]:
        """Each set in its own order, from one run over them all."""
        named = [list(dict.fromkeys(os.fspath(path) for path in one)) for one in sets]
        paths, found = list(dict.fromkeys(path for one in named for path in one)), {}
        runner = self.runner([*self.bundle.extractors, PerceptualHash.current])
        for extracted in self.progress(runner.run(list(map(Job, paths))), len(paths)):
            report, verdicts = report_with_verdicts(extracted, path := paths[extracted.index], self.bundle)
            if report.score is None:
                self.left_out.append(LeftOut(path, report.error or report.skipped[0].reason))
            else:
                sketch = sketch_of(extracted, verdicts, self.bundle.classifier)
                found[path] = Sketched(path, extracted.content_hash, report.score, sketch)
        return [[found[path] for path in one if path in found] for one in named]

    def _cases(self, files: dict[str, LabelledFile], sketched: Sequence[Sketched]) -> list[Case]:
        disputed = contradicted((files[one.path] for one in sketched), (one.content_hash for one in sketched))
        cases = {}
        for one in sketched:
            file = files[one.path]
            case = Case(one.sketch, file.label, _anonymous(file.group or one.content_hash))
            if one.content_hash in disputed:
                self.left_out.append(LeftOut(one.path, CONTRADICTED))
            elif not any(teaches(case, analysis) for analysis in ANALYSES):
                reason = f"no analysis that ran on this {case.sketch.modality} file finds {file.label}"
                self.left_out.append(LeftOut(one.path, reason))
            else:
                cases[one.content_hash] = case
        return list(cases.values())


def _sketches(sketched: Iterable[Sketched]) -> list[Sketch]:
    return [one.sketch for one in sketched]


def _anonymous(group: str) -> str:
    """A bundle may be shared, and a group may be a person's name."""
    return hashlib.sha256(group.encode()).hexdigest()[:12]


def _for_calibration(cases: Sequence[Case]) -> set[int]:
    """The ids of the real cases in half the groups, in each modality where those are enough to set thresholds."""
    held = set()
    for modality in Modality:
        reals = reals_of(cases, modality)
        spared = set(sorted({case.group for case in reals})[::2])
        if effective_count(own := [case for case in reals if case.group in spared]) >= LEAST_REALS_FOR_THRESHOLDS:
            held |= set(map(id, own))
    return held
