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
import time
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import timm
import torch

from fakesift import Scanner
from fakesift.media.sources import walk

PEER = "vit_large_patch14_clip_quickgelu_224.openai"
PEER_PICTURES = 8


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@torch.inference_mode()
def time_peer(model: torch.nn.Module, batch_size: int) -> float:
    batches = torch.randn(PEER_PICTURES, 3, 224, 224).split(batch_size)
    return seconds(lambda: [model(batch) for batch in batches]) / PEER_PICTURES


def time_library(files: list[str]) -> float:
    with TemporaryDirectory() as home:
        os.environ["FAKESIFT_HOME"] = home
        scanner = Scanner()
        start = time.perf_counter()
        errors = [report for report in scanner.scan_many(files) if report.error]
        elapsed = time.perf_counter() - start
    if errors:
        sys.exit(f"A file that fails is quick for the wrong reason: {errors[0].path}: {errors[0].error}")
    return elapsed / len(files)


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

    overlay = {"hf_hub_filename": "open_clip_model.safetensors"}
    peer = timm.create_model(PEER, pretrained=True, pretrained_cfg_overlay=overlay).eval()
    work = {
        "UnivFD": lambda: min(time_peer(peer, 1), time_peer(peer, PEER_PICTURES)),
        "library, file to report": partial(time_library, files),
        "command, start-up included": partial(time_command, arguments.folder, len(files), "--no-ray"),
    }
    if arguments.ray:
        work["command on Ray, start-up included"] = partial(
            time_command, arguments.folder, len(files), "--ray-address", "local"
        )
    time_peer(peer, PEER_PICTURES)
    time_library(files[:16])
    rounds = [{name: timed() for name, timed in work.items()} for _ in range(arguments.rounds)]

    print(f"{len(files)} pictures, {torch.get_num_threads()} threads, median of {arguments.rounds} rounds")
    for name in work:
        cost = statistics.median(one[name] for one in rounds)
        ratios = [one["UnivFD"] / one[name] for one in rounds]
        spread = f"({min(ratios):.1f} to {max(ratios):.1f})"
        print(f"{name:34} {1000 * cost:7.1f} ms a picture {statistics.median(ratios):5.1f} times UnivFD {spread}")


if __name__ == "__main__":
    main()
