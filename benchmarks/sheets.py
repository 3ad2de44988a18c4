"""The files of a label sheet that the benchmarks take."""

from pathlib import Path

from fakesift import Label, Modality
from fakesift.learning.labels import LabelledFile, evaluation_files
from fakesift.media.headers import modality_of_file
from fakesift.media.sources import opened


def modality(file: LabelledFile) -> Modality:
    with opened(file.path) as content:
        return modality_of_file(content)


def real_videos(sheet: Path) -> list[Path]:
    """Those outside the train split."""
    reals = (file for file in evaluation_files(sheet) if file.label is Label.REAL)
    return [file.path for file in reals if modality(file) is Modality.VIDEO]
