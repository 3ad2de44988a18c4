"""`fakesift select`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from fakesift.domain.classes import Strategy
from fakesift.learning.labels import all_labelled_files
from fakesift_services.cli.options import AsJson, Model, NoCache, RayAddress, choose_runner, files_under
from fakesift_services.cli.terminal import note, note_left_out, printable, progress


def select(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, and folders to search.")],
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many to choose.")],
    model: Model = None,
    labelled: Annotated[
        Path | None, typer.Option(metavar="LABELS", help="What has a label already, as for 'fakesift train'.")
    ] = None,
    strategy: Annotated[Strategy, typer.Option(help="How to choose.")] = Strategy.MIXED,
    as_json: AsJson = False,
    ray_address: RayAddress = None,
    no_cache: NoCache = False,
) -> None:
    """List the files that are most worth a label, the best first."""
    files, known = files_under(paths), all_labelled_files(labelled) if labelled else []
    runner = choose_runner(ray_address, no_cache)
    from fakesift.learning.on_files import Learner
    from fakesift.models.bundle import load_bundle

    learner = Learner(load_bundle(model), runner, progress)
    choices = learner.select(files, count, known, strategy)
    width = max((len(one.reason) for one in choices), default=0)
    if choices and not as_json:
        note(f"CLUSTER  {'REASON':{width}}  PATH")
    for one in choices:
        print(json.dumps(asdict(one)) if as_json else f"{one.cluster:7}  {one.reason:{width}}  {printable(one.path)}")
    note_left_out(learner.left_out)
    if len(choices) < count:
        note(f"Only {len(choices)} of the {len(files)} files can be judged, and are neither labelled nor duplicates.")
