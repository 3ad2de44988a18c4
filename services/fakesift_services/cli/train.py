"""`fakesift train`."""

from pathlib import Path
from typing import Annotated

import typer

from fakesift.domain.errors import FakesiftError
from fakesift.learning.labels import training_files
from fakesift.learning.settings import TrainingSettings
from fakesift.models.archive import is_archive
from fakesift.models.thresholds import Budget
from fakesift_services.cli.options import Labels, NoCache, NoRay, RayAddress, check_output, choose_runner
from fakesift_services.cli.terminal import note, note_left_out, print_breakdown, print_heads, progress

_DEFAULTS = TrainingSettings()


def train(
    labels: Labels,
    out: Annotated[Path, typer.Option(metavar="BUNDLE", help="Where to write the model.")],
    views: Annotated[
        int, typer.Option(min=1, max=20, help="Augmented copies of each picture or recording.")
    ] = _DEFAULTS.views,
    most_files: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Use at most N files of each class in each collection.")
    ] = None,
    teach_generated_video: Annotated[
        bool,
        typer.Option(help="Whether the frames of generated videos teach, or only calibrate what pictures taught."),
    ] = _DEFAULTS.generated_video_teaches,
    fusion: Annotated[
        bool, typer.Option("--fusion", help="Add lightweight fusion: an SVM on small CNNs, for cloned regions.")
    ] = False,
    flag_budget: Annotated[
        float, typer.Option(help="Share of real files that may be flagged.")
    ] = _DEFAULTS.budget.flag,
    review_budget: Annotated[
        float, typer.Option(help="Share of real files that may reach review or flag.")
    ] = _DEFAULTS.budget.review,
    ray_address: RayAddress = None,
    no_ray: NoRay = False,
    no_cache: NoCache = False,
) -> None:
    """Train a model on the rows whose split is empty or 'train'."""
    if not 0 < flag_budget <= review_budget < 1:
        raise FakesiftError("The budgets are shares of the real files: 0 < --flag-budget <= --review-budget < 1.")
    check_output(out, "a model bundle", is_archive)
    files = training_files(labels)
    runner = choose_runner(len(files), ray_address, no_ray, no_cache)
    from fakesift.learning.train import train_bundle
    from fakesift.models.bundle import save_bundle

    note(f"Found {len(files)} labelled files. A stopped run goes on from the features that it had cached.")
    result = train_bundle(
        files,
        TrainingSettings(
            views, most_files, teach_generated_video, Budget(flag_budget, review_budget), fusion, not no_cache
        ),
        runner,
        progress,
    )
    save_bundle(result.bundle, out)

    note_left_out(result.left_out)
    print(f"Each file below was scored, reposted, by a model trained without its {result.held_out_by}.")
    print_breakdown(result.figures)
    print_heads(result.heads)
    print()
    for modality, limits in result.bundle.thresholds.items():
        print(
            f"For {modality}, scores above {limits.review:.3f} go to review, and above {limits.flag:.3f} are flagged."
        )
    for caution in result.cautions:
        note(f"Caution: {caution}")
    print(f"Wrote model {result.bundle.version} to {out}")
