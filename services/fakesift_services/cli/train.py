"""`fakesift train`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from fakesift.domain.errors import FakesiftError
from fakesift.learning.labels import training_files
from fakesift.learning.settings import TrainingSettings
from fakesift.models.archive import is_archive
from fakesift.models.thresholds import Budget
from fakesift_services.cli.adapt import adapt
from fakesift_services.cli.options import Labels, NoCache, RayAddress, check_output, choose_runner, files_under
from fakesift_services.cli.terminal import note, note_left_out, print_breakdown, print_heads, print_thresholds, progress

_DEFAULTS = TrainingSettings()


def train(
    labels: Labels,
    out: Annotated[Path, typer.Option(metavar="BUNDLE", help="Where to write the model.")],
    base: Annotated[
        str | None,
        typer.Option(metavar="default|BUNDLE", help="Adapt this model, even with a few labels, and not start afresh."),
    ] = None,
    weak_labels: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="With --base: unlabelled files, to which labels spread in tight clusters."),
    ] = None,
    triplet: Annotated[
        bool, typer.Option("--triplet", help="With --base: also learn from an embedding trained with triplet loss.")
    ] = False,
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
    tuned_fusion: Annotated[
        bool, typer.Option("--tuned-fusion", help="The same, with those CNNs fine-tuned on made forgeries.")
    ] = False,
    shearlets: Annotated[
        bool, typer.Option("--shearlets", help="Add a head on edges, ridges and blobs, for generated pictures.")
    ] = False,
    style_transfer: Annotated[
        bool, typer.Option("--style-transfer", help="Also learn from pictures in the style of others.")
    ] = False,
    large_faces: Annotated[
        bool, typer.Option("--large-faces", help="Also judge faces with a large backbone, which is much slower.")
    ] = False,
    flag_budget: Annotated[
        float | None, typer.Option(help="Share of real files that may be flagged. The base's, or else 0.01.")
    ] = None,
    review_budget: Annotated[
        float | None, typer.Option(help="Share of real files that may reach review or flag. The base's, or else 0.05.")
    ] = None,
    ray_address: RayAddress = None,
    no_cache: NoCache = False,
) -> None:
    """Train a model on the rows whose split is empty or 'train'."""
    methods = {"fusion": fusion, "tuned_fusion": tuned_fusion, "shearlets": shearlets, "style_transfer": style_transfer}
    settings = TrainingSettings(
        views,
        most_files,
        teach_generated_video,
        _DEFAULTS.budget,
        **methods,
        large_faces=large_faces,
        cache=not no_cache,
    )
    if base and replace(settings, cache=True) != _DEFAULTS:
        raise FakesiftError(
            "--views, --most-files, --no-teach-generated-video, --fusion, --tuned-fusion, --shearlets, "
            "--style-transfer and --large-faces do not go with --base."
        )
    if not base and (weak_labels or triplet):
        raise FakesiftError("--weak-labels and --triplet need --base.")
    shares = {name: one for name, one in (("flag", flag_budget), ("review", review_budget)) if one is not None}
    check_output(out, "a model bundle", is_archive)
    if base:
        files, unlabelled = training_files(labels), files_under(weak_labels or [])
        runner = choose_runner(ray_address, no_cache)
        adapt(None if base == "default" else Path(base), files, unlabelled, triplet, shares, runner, out)
        return
    settings = replace(settings, budget=Budget(**shares))
    files = training_files(labels)
    runner = choose_runner(ray_address, no_cache)
    from fakesift.learning.train import train_bundle
    from fakesift.models.bundle import save_bundle

    note(f"Found {len(files)} labelled files. A stopped run goes on from the features that it had cached.")
    result = train_bundle(files, settings, runner, progress)
    save_bundle(result.bundle, out)

    note_left_out(result.left_out)
    print(f"Each file below was scored, reposted, by a model trained without its {result.held_out_by}.")
    print_breakdown(result.figures)
    print_heads(result.heads)
    print()
    print_thresholds(result.bundle.thresholds)
    for caution in result.cautions:
        note(f"Caution: {caution}")
    print(f"Wrote model {result.bundle.version} to {out}")
