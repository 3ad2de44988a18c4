"""What the speed benchmarks share: a stopwatch, a scale for memory, and the peer."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import psutil
import timm
import torch

PEER = "vit_large_patch14_clip_quickgelu_224.openai"
PEER_PICTURES = 4


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def gigabytes(process: psutil.Process) -> float:
    """Of a process and its descendants, with each page that they share counted once (PSS)."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += member.memory_full_info().pss
    return total / 1e9


@cache
def _peer(dtype: torch.dtype) -> torch.nn.Module:
    overlay = {"hf_hub_filename": "open_clip_model.safetensors"}
    model = timm.create_model(PEER, pretrained=True, pretrained_cfg_overlay=overlay).eval().to(dtype)
    model(torch.randn(1, 3, 224, 224, dtype=dtype))
    return model


@torch.inference_mode()
def time_peer(dtype: torch.dtype = torch.float32) -> float:
    """UnivFD's cost: one pass of CLIP ViT-L/14 on ready tensors, at the better of two batch sizes."""
    model, pictures = _peer(dtype), torch.randn(PEER_PICTURES, 3, 224, 224, dtype=dtype)
    passes = (
        seconds(lambda size=size: [model(batch) for batch in pictures.split(size)]) for size in (1, PEER_PICTURES)
    )
    return min(passes) / PEER_PICTURES
