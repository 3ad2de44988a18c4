"""`fakesift scan`."""

import csv
import json
import os
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from fakesift.domain.classes import Decision, Profile
from fakesift.media.sources import walk
from fakesift_services.cli.formats import CSV_HEADER, TABLE_HEADER, csv_row, table_line
from fakesift_services.cli.options import (
    Model,
    NoCache,
    RayAddress,
    TrustList,
    check_output,
    choose_runner,
    starts_with,
)
from fakesift_services.cli.terminal import note, progress, say


def scan(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, and folders to search all the way down.")
    ],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object a line, in place of the table.")
    ] = False,
    csv_path: Annotated[Path | None, typer.Option("--csv", metavar="FILE", help="Also write the results here.")] = None,
    evidence: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw the evidence for each file with findings, under here.")
    ] = None,
    profile: Annotated[
        Profile, typer.Option(help="'continuous' is for CCTV and dashcams: cut or duplicated frames count as cloned.")
    ] = Profile.DEFAULT,
    model: Model = None,
    trust_list: TrustList = None,
    ray_address: RayAddress = None,
    no_cache: NoCache = False,
) -> None:
    """Say of each picture, video or recording whether it looks fake.

    Exits with 0 when every file was read, 1 when some gave an error, and 2 when the scan could not run.
    """
    files = list(dict.fromkeys(walk(paths)))
    if csv_path:
        check_output(csv_path, "the CSV file of an earlier scan", starts_with(",".join(CSV_HEADER[:3])))
        files = [
            file
            for file in files
            if not file.endswith(csv_path.name) or os.path.realpath(file) != os.path.realpath(csv_path)
        ]
    runner = choose_runner(ray_address, no_cache)
    from fakesift.models.analyses import ANALYSES
    from fakesift.scan import Scanner

    scanner = Scanner(model, profile=profile, evidence=evidence, trust_list=trust_list, runner=runner)
    decisions: Counter[Decision] = Counter()
    with ExitStack() as stack:
        sheet = None
        if csv_path:
            sheet = csv.writer(stack.enter_context(csv_path.open("w", 1, "utf-8", "backslashreplace", newline="")))
            sheet.writerow(CSV_HEADER)
        if not as_json:
            say(TABLE_HEADER)
        for report in progress(stack.enter_context(closing(scanner.scan_many(files))), len(files)):
            decisions[report.decision] += 1
            if sheet:
                sheet.writerow(csv_row(report))
            say(json.dumps(report.to_dict()) if as_json else table_line(report))

    if not files:
        note("Found no files to scan.")
    elif not as_json:
        counts = ", ".join(f"{decisions[decision]} {decision}" for decision in Decision if decisions[decision])
        checked = {detector.analysis.technique for detector in scanner.bundle.classifier.detectors}
        unchecked = ", ".join(sorted({analysis.technique for analysis in ANALYSES} - checked))
        note("")
        note(f"{counts}. Clear means that no evidence was found, not that a file is authentic.")
        if evidence:
            note(f"The evidence is in {evidence}, in a folder for each file with findings.")
        if unchecked:
            note(f"This model does not check for: {unchecked}.")
    raise typer.Exit(1 if decisions[Decision.ERROR] else 0)
