"""Measuring what CLIP's dense layers usually take, by which int8 shares out its rounding.

python -m fakesift.learning.usual_inputs LABELS base|large
"""

import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save_file
from torch import Tensor

from fakesift.domain.classes import Modality
from fakesift.features.clip import BASE, LARGE, Clip, Size
from fakesift.features.hardware import Precision
from fakesift.features.transformer import Layer
from fakesift.features.vit import views_of
from fakesift.features.weights import verified_weights
from fakesift.learning.labels import training_files
from fakesift.learning.workshop import spread
from fakesift.media.pictures import decode_picture
from fakesift.media.sniffing import likely_modality
from fakesift.media.sources import opened

_SIZES_AND_FILES = {"base": (BASE, 150), "large": (LARGE, 24)}
_LAYERS = ("qkv", "project", "widen", "narrow")


@torch.inference_mode()
def usual_inputs(views: Iterable[NDArray[np.uint8]], size: Size) -> dict[str, Tensor]:
    """For each layer, (2, inputs): the mean of each input, and its typical range within one view."""
    clip, seen = Clip(verified_weights(size.weights, size.sha256), Precision(), size), defaultdict(list)

    def watched(name: str, layer: Layer) -> Layer:
        def run(tokens: Tensor) -> Tensor:
            seen[name].append(torch.stack([tokens[0].mean(0), (tokens[0].amax(0) - tokens[0].amin(0)).square()]))
            return layer(tokens)

        return run

    for number, block in enumerate(clip.blocks):
        layers = {name: watched(f"{number}.{name}", getattr(block, name)) for name in _LAYERS}
        clip.blocks[number] = replace(block, **layers)  # type: ignore[arg-type]
    for view in views:
        clip.class_tokens(torch.from_numpy(view)[None], size.depth + 1)  # So that the last block sees every token too
    means = {name: torch.stack(rows).mean(0) for name, rows in seen.items()}
    return {name: torch.stack([mean, squared.sqrt().clamp(min=1e-3)]).half() for name, (mean, squared) in means.items()}


def _views(labels: Path, count: int) -> Iterable[NDArray[np.uint8]]:
    for number, labelled in enumerate(spread(training_files(labels), count)):
        with opened(labelled.path) as file:
            if likely_modality(file) is Modality.IMAGE:
                yield views_of(decode_picture(file).pixels)[number % 2]


if __name__ == "__main__":
    wanted, files = _SIZES_AND_FILES[sys.argv[2]]
    save_file(usual_inputs(_views(Path(sys.argv[1]), files), wanted), wanted.usual_inputs)
