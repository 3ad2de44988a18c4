"""Lightweight fusion: the pooled features of several small, frozen CNNs, joined for an SVM."""

import hashlib
import pickle
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import nn

from fakesift.domain.errors import WeightsError
from fakesift.features import localiser
from fakesift.features.extractor import Extraction, ExtractorSpec
from fakesift.features.weights import HubFile, checksum, locate, supplied_folder
from fakesift.media.parts import Detail, Kind

FROM_HUB = {
    localiser.ARCHITECTURE: localiser.WEIGHTS.revision,
    "mobilenetv3_small_100.lamb_in1k": "76b303ec28c466e9df37f4745dfb7aef20ab87ae",
    "resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
}
# The paper's other two, which no hub serves, by torchvision's names for them and their files
FROM_FOLDER = {"squeezenet1_1": "squeezenet1_1-b8a52dc0.pth", "shufflenet_v2_x1_0": "shufflenetv2_x1-5666bf0f80.pth"}
_SIDE_PX = 224
_MEAN, _DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]) * 255


class Fusion:
    """Its spec has one checksum, of the checksums of all its networks."""

    current: ClassVar = ExtractorSpec("fusion", 1)
    kind: ClassVar = Kind.DETAIL
    precision = "float32"

    def __init__(self, spec: ExtractorSpec) -> None:
        if spec != self.installed():
            raise WeightsError(
                "The model was trained with other fusion networks than those on this machine. "
                f"{supplied_folder('fusion')} must hold the same files as it did then."
            )
        self._networks = [_load(name, path) for name, path in _files().items()]

    @classmethod
    def installed(cls) -> ExtractorSpec:
        checksums = "".join(map(checksum, _files().values()))
        return replace(cls.current, weights_sha256=hashlib.sha256(checksums.encode()).hexdigest())

    @torch.inference_mode()
    def extract(self, part: Detail) -> Extraction:
        pixels = Image.fromarray(part.frames[0]).resize((_SIDE_PX, _SIDE_PX), Image.Resampling.BICUBIC)
        levels = ((torch.from_numpy(np.array(pixels)) - _MEAN) / _DEVIATION)[None].permute(0, 3, 1, 2)
        return Extraction(vector=torch.cat([network(levels)[0] for network in self._networks]).half().numpy())


def _files() -> dict[str, Path]:
    served = {
        name: locate(HubFile(f"timm/{name}", revision, "model.safetensors")) for name, revision in FROM_HUB.items()
    }
    supplied = {name: supplied_folder("fusion") / filename for name, filename in FROM_FOLDER.items()}
    return served | {name: path for name, path in supplied.items() if path.exists()}


def _load(name: str, path: Path) -> Any:
    import timm  # Slow to import, and the default model needs neither.
    import torchvision

    network: Any
    if name in FROM_HUB:
        network = timm.create_model(name)
        network.load_state_dict(load_file(path))
        network.reset_classifier(0)
        return network.eval()
    network = torchvision.models.get_model(name)
    try:
        network.load_state_dict(torch.load(path, map_location="cpu", weights_only=True))
    except (pickle.UnpicklingError, RuntimeError, EOFError, TypeError, KeyError, IndexError, OSError) as error:
        raise WeightsError(f"{path} is damaged, or is not torchvision's weights for {name}.") from error
    return nn.Sequential(*list(network.children())[:-1], nn.AdaptiveAvgPool2d(1), nn.Flatten()).eval()
