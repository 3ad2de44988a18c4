"""Reading labelled files from a CSV sheet or a folder of class-named folders."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from fakesift.domain.classes import Edit, Label
from fakesift.domain.errors import LabelsError
from fakesift.media.sources import walk

_COLUMNS = ("path", "label", "group", "collection", "technique", "mask", "split")
_CLASS_NAMES = ", ".join(Label)
_HEADER_WITHIN_ROWS = 50
_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class LabelledFile:
    path: Path
    label: Label
    group: str = ""
    collection: str = ""
    technique: str = ""
    mask: Path | None = None

    @property
    def edit(self) -> Edit | None:
        """How a region was cloned, where `technique` says."""
        named = _spelled(self.technique)
        return next((edit for edit in Edit if named == edit and self.label is Label.CLONED), None)


def training_files(labels: Path) -> list[LabelledFile]:
    return _read(labels, lambda split: split in ("", "train"), "is empty or 'train'")


def all_labelled_files(labels: Path) -> list[LabelledFile]:
    """Of every split. A sheet may have no rows yet."""
    return list(_read_folders(labels.absolute())) if labels.is_dir() else _read_sheet(labels, lambda _: True)


def evaluation_files(labels: Path) -> list[LabelledFile]:
    return _read(labels, lambda split: split != "train", "is other than 'train'")


def _read(labels: Path, wanted: Callable[[str], bool], wanted_in_words: str) -> list[LabelledFile]:
    if labels.is_dir():
        if files := list(_read_folders(labels.absolute())):
            return files
        raise LabelsError(f"{labels} has no files in folders named after a class ({_CLASS_NAMES}).")
    if files := _read_sheet(labels, wanted):
        return files
    raise LabelsError(f"{labels} has no rows whose split {wanted_in_words}.")


def _parse_label(text: str) -> Label:
    return Label(_spelled(text))


def _spelled(text: str) -> str:
    return re.sub(r"[\s_-]+", "_", text.strip().lower())


def _read_folders(root: Path) -> Iterator[LabelledFile]:
    for folder in sorted(root.iterdir()):
        if not folder.is_dir() or folder.name.startswith((".", "__MACOSX")):
            continue
        try:
            label = _parse_label(folder.name)
        except ValueError:
            raise LabelsError(f"The folder {folder} is not named after a class ({_CLASS_NAMES}).") from None
        for path in map(Path, walk([folder])):
            parts = path.relative_to(folder).parts
            if not any(part.startswith(".") for part in parts):
                yield LabelledFile(path, label, collection=parts[0] if len(parts) > 1 else "")


def _read_sheet(sheet: Path, wanted: Callable[[str], bool]) -> list[LabelledFile]:
    files: dict[Path, tuple[int, LabelledFile]] = {}
    problems = []
    for number, row in _rows(sheet):
        if not wanted(row["split"].lower()):
            continue
        try:
            file = _parse_row(row, sheet.absolute().parent)
        except LabelsError as problem:
            problems.append(f"row {number}: {problem}")
            continue
        first_number, first = files.setdefault(file.path, (number, file))
        if first.label != file.label:
            problems.append(f"row {number}: {row['path']} is {file.label} here but {first.label} in row {first_number}")
    if problems:
        more = [f"and {len(problems) - _PROBLEMS_SHOWN} more"] if len(problems) > _PROBLEMS_SHOWN else []
        raise LabelsError("\n  ".join([f"{sheet} cannot be used:", *problems[:_PROBLEMS_SHOWN], *more]))
    return [file for _, file in files.values()]


def _parse_row(row: dict[str, str], folder: Path) -> LabelledFile:
    try:
        label = _parse_label(row["label"])
    except ValueError:
        raise LabelsError(f"unknown label {row['label']!r}; use one of {_CLASS_NAMES}") from None
    mask = _find(row["mask"], folder) if row["mask"] else None
    group, collection = (unicodedata.normalize("NFC", row[column]) for column in ("group", "collection"))
    return LabelledFile(_find(row["path"], folder), label, group, collection, row["technique"], mask)


def _find(written: str, folder: Path) -> Path:
    # Sheets travel between systems, which differ in their slashes and in how they store accents.
    slashed = written.replace("\\", "/")
    for spelling in (written, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed)):
        if (folder / spelling).is_file():
            return folder / spelling
    raise LabelsError(f"no file {written!r} (relative paths start at {folder})")


def _rows(sheet: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row under the header that is not blank, with the number that a spreadsheet shows beside it."""
    try:
        rows, header_index = _table(sheet.read_text(encoding="utf-8-sig"), sheet)
    except OSError as error:
        raise LabelsError(f"Cannot read {sheet}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise LabelsError(f"{sheet} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except csv.Error as error:
        raise LabelsError(
            f"{sheet} is not valid CSV: {error}. Look for a quotation mark that is not closed."
        ) from error

    header = [name.lower() for name in rows[header_index]]
    if repeated := [column for column in _COLUMNS if header.count(column) > 1]:
        raise LabelsError(f"{sheet} has more than one column named {repeated[0]!r}.")
    for number, cells in enumerate(rows[header_index + 1 :], start=header_index + 2):
        if any(cells[len(header) :]):
            raise LabelsError(f"Row {number} of {sheet} has more cells than the header. Quote cells that hold a comma.")
        if any("\n" in cell for name, cell in zip(header, cells, strict=False) if name in _COLUMNS):
            raise LabelsError(f"Row {number} of {sheet} runs over several lines. Look for a quotation mark left open.")
        if any(cells) and [cell.lower() for cell in cells] != header:
            yield number, dict.fromkeys(_COLUMNS, "") | dict(zip(header, cells, strict=False))


def _table(text: str, sheet: Path) -> tuple[list[list[str]], int]:
    """The cells, split by whichever delimiter reveals the header, and the header's index."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows: list[list[str]] = []
        for cells in reader:
            rows.append([cell.strip() for cell in cells])
            if {"path", "label"} <= {cell.lower() for cell in rows[-1]}:
                return [*rows, *([cell.strip() for cell in cells] for cells in reader)], len(rows) - 1
            if len(rows) == _HEADER_WITHIN_ROWS:
                break
    raise LabelsError(f"{sheet} has no header row with the columns 'path' and 'label'.")
