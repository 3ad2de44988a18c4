"""What the speed benchmarks share: a stopwatch, the peer, and scans that start with an empty cache."""

import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import cache
from tempfile import TemporaryDirectory

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import timm
import torch

from fakesift import Scanner

PEER = "vit_large_patch14_clip_quickgelu_224.openai"
PEER_PICTURES = 8


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@cache
def _peer() -> torch.nn.Module:
    overlay = {"hf_hub_filename": "open_clip_model.safetensors"}
    model = timm.create_model(PEER, pretrained=True, pretrained_cfg_overlay=overlay).eval()
    model(torch.randn(1, 3, 224, 224))
    return model


@torch.inference_mode()
def time_peer() -> float:
    """UnivFD's cost: one fp32 pass of CLIP ViT-L/14 on ready tensors, at the better of two batch sizes."""
    model, pictures = _peer(), torch.randn(PEER_PICTURES, 3, 224, 224)
    return (
        min(seconds(lambda size=size: [model(batch) for batch in pictures.split(size)]) for size in (1, PEER_PICTURES))
        / PEER_PICTURES
    )


def time_library(files: list[str]) -> float:
    """For each file, with reading, decoding, caching and reporting."""
    with TemporaryDirectory() as home:
        os.environ["FAKESIFT_HOME"] = home
        scanner = Scanner()
        start = time.perf_counter()
        unjudged = [report for report in scanner.scan_many(files) if report.score is None]
        elapsed = time.perf_counter() - start
    if unjudged:
        sys.exit(f"A file that is not judged is quick for the wrong reason: {unjudged[0]}")
    return elapsed / len(files)


def summary(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"
