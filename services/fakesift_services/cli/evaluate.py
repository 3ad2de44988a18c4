"""`fakesift evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fakesift.domain.files import replacing
from fakesift.learning.labels import evaluation_files
from fakesift_services.cli.options import (
    Labels,
    Model,
    NoCache,
    RayAddress,
    check_output,
    choose_runner,
    starts_with,
)
from fakesift_services.cli.terminal import note, note_left_out, print_breakdown, print_heads, progress

if TYPE_CHECKING:
    from fakesift.learning.evaluate import Evaluation


def evaluate(
    labels: Labels,
    model: Model = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page with the plots.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as one JSON object.")] = False,
    ray_address: RayAddress = None,
    no_cache: NoCache = False,
) -> None:
    """Measure a model on the rows whose split is not 'train'."""
    if report:
        check_output(report, "an HTML page", starts_with("<!doctype html"))
    files = evaluation_files(labels)
    runner = choose_runner(ray_address, no_cache)
    from fakesift.learning.evaluate import evaluate_bundle
    from fakesift.models.bundle import load_bundle

    evaluation = evaluate_bundle(load_bundle(model), files, runner, progress)
    note_left_out(evaluation.left_out)
    if as_json:
        print(json.dumps(asdict(evaluation)))
    else:
        _print(evaluation)
    if report:
        from fakesift.learning.page import render_page

        with replacing(report) as partial:
            partial.write_text(render_page(evaluation), "utf-8", "backslashreplace")
        note(f"Wrote {report}")


def _print(evaluation: "Evaluation") -> None:
    print(f"Model {evaluation.model}, with a budget of {evaluation.budget.flag:.1%} of real files flagged")
    print_breakdown(evaluation.figures)
    print_heads(evaluation.heads)
    answers = next(iter(evaluation.confusion.values()))
    print(f"\n{'Labelled / said':15}", *(f"{answer:>13}" for answer in answers))
    for label, counts in evaluation.confusion.items():
        print(f"{label:15}", *(f"{count:13}" for count in counts.values()))
    if validation := evaluation.cross_validation:
        print(f"\nCross-validation by group, of new heads trained on these files alone: AUC {validation.auc}")
        print(
            "  Learning curve:",
            ", ".join(f"{point.auc:.3f} from {point.files} files" for point in validation.learning_curve),
        )
    else:
        print("\nNo cross-validation: it needs real files and fakes, each class in at least two groups.")
