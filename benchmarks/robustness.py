"""How the default model's decisions move when pictures are shrunk, squeezed or dressed up.

    python benchmarks/robustness.py LABELS

Uses the rows that `fakesift evaluate` would, and prints a Markdown table.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageOps
from sklearn.metrics import roc_auc_score

from fakesift import Label, Scanner
from fakesift.features.pipeline import Pipeline
from fakesift.learning.graphics import add_caption, frame_as_screenshot
from fakesift.learning.labels import evaluation_files
from fakesift.media.pictures import decode_picture

Change = Callable[[Image.Image, Random], Image.Image]


def shrunk(side: int) -> Change:
    return lambda pixels, _: ImageOps.cover(pixels, (side, side), Image.Resampling.LANCZOS)


# Each change, and the JPEG quality that its result is saved at.
CHANGES: dict[str, tuple[Change, int]] = {
    **{f"Short side {side} px": (shrunk(side), 85) for side in (256, 128, 64)},
    "JPEG quality 30": (lambda pixels, _: pixels, 30),
    "Black and white": (lambda pixels, _: pixels.convert("L"), 85),
    "Captioned": (add_caption, 85),
    "In a screenshot": (frame_as_screenshot, 85),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labels", type=Path)
    files = evaluation_files(parser.parse_args().labels)
    fake = np.array([file.label is not Label.REAL for file in files])
    scanner = Scanner(runner=partial(Pipeline, cache=False))

    print("| Change | AUC | Fakes flagged | Reals flagged | Reals in queue |\n| --- | --- | --- | --- | --- |")
    for name, (change, quality) in CHANGES.items():
        with TemporaryDirectory() as folder:
            for number, file in enumerate(files):
                with file.path.open("rb") as content:
                    change(decode_picture(content).pixels, Random(number)).save(
                        f"{folder}/{number:08}.jpg", quality=quality
                    )
            reports = sorted(scanner.scan_many([folder]), key=lambda report: str(report.path))
        auc = roc_auc_score(fake, [0.5 if report.score is None else report.score for report in reports])
        decisions = np.array([report.decision for report in reports])
        flagged, queued = decisions == "flag", np.isin(decisions, ["flag", "review"])
        shares = (flagged[fake].mean(), flagged[~fake].mean(), queued[~fake].mean())
        print(f"| {name} | {auc:.3f} |", *(f"{share:.1%} |" for share in shares), flush=True)


if __name__ == "__main__":
    main()
