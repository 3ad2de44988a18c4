"""Time the whole scan beside UnivFD's cost: one fp32 pass of CLIP ViT-L/14.

    python benchmarks/scan_speed.py FOLDER

Both sides use all cores, after a warm-up, and take turns so that a busy moment slows both. Every scan starts
with an empty cache. The peer gets ready-made tensors and the better of two batch sizes; the scan pays for
reading, decoding, caching and reporting.
"""

import argparse
import os
import statistics
import subprocess
import sys
from functools import partial
from tempfile import TemporaryDirectory

import torch

from fakesift.media.sources import walk
from timing import seconds, summary, time_library, time_peer


def time_command(folder: str, files: int, *options: str) -> float:
    with TemporaryDirectory() as home:
        command = [sys.executable, "-m", "fakesift_services", "scan", folder, "--json", *options]
        environment = os.environ | {"FAKESIFT_HOME": home}
        return seconds(partial(subprocess.run, command, env=environment, stdout=subprocess.DEVNULL, check=True)) / files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--ray", action="store_true", help="also time the command on a local Ray")
    arguments = parser.parse_args()
    files = list(walk([arguments.folder]))

    work = {
        "UnivFD": time_peer,
        "library, file to report": partial(time_library, files),
        "command, start-up included": partial(time_command, arguments.folder, len(files), "--no-ray"),
    }
    if arguments.ray:
        work["command on Ray, start-up included"] = partial(
            time_command, arguments.folder, len(files), "--ray-address", "local"
        )
    time_library(files[:16])
    rounds = [{name: timed() for name, timed in work.items()} for _ in range(arguments.rounds)]

    print(f"{len(files)} pictures, {torch.get_num_threads()} threads, median of {arguments.rounds} rounds")
    for name in work:
        cost = statistics.median(one[name] for one in rounds)
        ratios = [one["UnivFD"] / one[name] for one in rounds]
        print(f"{name:34} {1000 * cost:7.1f} ms a picture, {summary(ratios)} times UnivFD")


if __name__ == "__main__":
    main()
