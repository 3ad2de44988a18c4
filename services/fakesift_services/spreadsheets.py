"""Cells that a spreadsheet shows, and never runs."""

import csv
import io
from collections.abc import Iterable


def inert(cell: object) -> object:
    """A spreadsheet would run a file's name that looks like a formula."""
    if isinstance(cell, str) and (cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))):
        return f"'{cell}"
    return cell


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(map(inert, row) for row in rows)
    return text.getvalue()
