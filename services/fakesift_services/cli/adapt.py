"""`fakesift train --base`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from fakesift.domain.classes import Label
from fakesift.learning.labels import LabelledFile
from fakesift_services.cli.terminal import note, note_left_out, print_thresholds, progress

if TYPE_CHECKING:
    from fakesift.features.jobs import RunnerFactory


def adapt(
    base: Path | None,
    files: Sequence[LabelledFile],
    unlabelled: Sequence[str],
    triplet: bool,
    shares: Mapping[str, float],
    runner: "RunnerFactory",
    out: Path,
) -> None:
    from fakesift.learning.on_files import Learner
    from fakesift.models.bundle import load_bundle, save_bundle

    learner = Learner(load_bundle(base), runner, progress)
    bundle, adapted = learner.adapt(files, replace(learner.bundle.budget, **shares), unlabelled, triplet)
    save_bundle(bundle, out)

    note_left_out(learner.left_out)
    counts = Counter(f"{case.label} {case.sketch.modality}" for case in bundle.memory.taught)
    print("Files that taught it:", ", ".join(f"{count} {name}" for name, count in sorted(counts.items())))
    if unlabelled:
        print(f"Another {adapted.weak_labels} files were model-labelled from their neighbours.")
    print(f"Corrected analyses: {', '.join(bundle.memory.corrections) or 'none, since the model already agrees'}.")
    if adapted.recalibrated:
        print(f"Half of your real {' and '.join(adapted.recalibrated)} files were held out to set the thresholds.")
    print_thresholds(bundle.thresholds)
    if not any(case.label is Label.REAL for case in bundle.memory.taught):
        note("Caution: no real file taught it, so real files that resemble these fakes will be flagged more often.")
    note("Measure it on other files with 'fakesift evaluate --model' before you rely on it.")
    print(f"Wrote model {bundle.version} to {out}")
