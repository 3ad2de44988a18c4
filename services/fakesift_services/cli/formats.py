"""One report as a line of a table, and as a row of a spreadsheet."""

import sys

import typer

from fakesift.domain.classes import Decision, Label
from fakesift.domain.report import Finding, Report
from fakesift_services.cli.terminal import printable
from fakesift_services.spreadsheets import inert

TABLE_HEADER = f"{'DECISION':12}  {'LABEL':12}  {'SCORE':5}  FILE"
CSV_HEADER = (
    *("path", "modality", "width", "height", "duration_s", "decision", "label", "score"),
    *(f"p_{label}" for label in Label),
    *("findings", "skipped", "model", "error"),
)
_COLOURS = {Decision.FLAG: "red", Decision.REVIEW: "yellow", Decision.CLEAR: "green", Decision.ERROR: "magenta"}


def table_line(report: Report) -> str:
    decision = f"{report.decision:12}"
    if sys.stdout.isatty():
        decision = typer.style(decision, fg=_COLOURS.get(report.decision))
    score = "-" if report.score is None else f"{report.score:.3f}"
    why = report.skipped[0].reason if report.decision is Decision.INCONCLUSIVE else report.error
    if report.findings:
        more = f", and {len(report.findings) - 1} more" if len(report.findings) > 1 else ""
        why = _placed(report.findings[0]) + more
    return f"{decision}  {report.label or '-':12}  {score:5}  " + printable(
        f"{report.path}  ({why})" if why else f"{report.path}"
    )


def csv_row(report: Report) -> list[object]:
    cells = vars(report) | {f"p_{label}": chance for label, chance in (report.probabilities or {}).items()}
    cells["findings"] = "; ".join(f"{_placed(finding)}: {finding.summary}" for finding in report.findings)
    cells["skipped"] = "; ".join(f"{skip.analysis}: {skip.reason}" for skip in report.skipped)
    return [inert(cells.get(column)) for column in CSV_HEADER]


def _placed(finding: Finding) -> str:
    box = f" at {','.join(map(str, finding.box))}" if finding.box else ""
    span = "" if finding.start_s is None else f" from {finding.start_s:.1f} to {finding.end_s:.1f} s"
    if finding.start_s is not None and finding.start_s == finding.end_s:
        span = f" at frame {finding.frame}, {finding.start_s:.1f} s"
    return f"{finding.technique}{box}{span}"
