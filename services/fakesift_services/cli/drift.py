"""`fakesift drift`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fakesift.domain.errors import FakesiftError
from fakesift_services.cli.options import AsJson, Model, NoCache, RayAddress, choose_runner, files_under
from fakesift_services.cli.terminal import note_left_out, printable, progress

if TYPE_CHECKING:
    from fakesift.learning.drift import Drift

_EXAMPLES, _EXAMPLES_IN_A_LINE = 10, 2


def drift(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A folder of earlier traffic.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="A folder of recent traffic.")],
    model: Model = None,
    as_json: AsJson = False,
    ray_address: RayAddress = None,
    no_cache: NoCache = False,
) -> None:
    """Say for each modality whether the new files differ from the old, and how.

    Exits with 0 whether or not they do.
    """
    before, after = files_under([old]), files_under([new])
    runner = choose_runner(ray_address, no_cache)
    from fakesift.learning.on_files import Learner
    from fakesift.models.bundle import load_bundle

    learner = Learner(load_bundle(model), runner, progress)
    found, paths = learner.drift(before, after)
    note_left_out(learner.left_out)
    if not found:
        raise FakesiftError(f"Too few items: neither {old} nor {new} has a file that can be judged.")
    for one in found:
        print(json.dumps(_fields(one, paths)) if as_json else printable(_line(one, paths)))


def _fields(found: "Drift", paths: list[str]) -> dict[str, Any]:
    fields = asdict(found)
    for cluster in fields["clusters"]:
        members = cluster.pop("members")
        cluster |= {"new_items": len(members), "examples": [paths[row] for row in members[:_EXAMPLES]]}
    return fields


def _line(found: "Drift", paths: list[str]) -> str:
    parts = [f"{found.modality}: {found.summary} {found.old_items} old and {found.new_items} new items"]
    if found.drifted is not None:
        parts.append(f"AUC {found.auc:.2f}, p = {found.p_value:.3f}")
    parts += [f"{one.feature} {one.old_median:.3g} to {one.new_median:.3g}" for one in found.features]
    for one in found.clusters:
        examples = " and ".join(paths[row] for row in one.members[:_EXAMPLES_IN_A_LINE])
        parts.append(f"a cluster of {len(one.members)} new and {one.old_items} old, such as {examples}")
    return "; ".join(parts)
