"""Lightweight fusion: the pooled features of several small CNNs, frozen or fine-tuned, joined for an SVM."""

import hashlib
import pickle
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from safetensors.torch import load, load_file, save
from torch import Tensor, nn

from fakesift.domain.errors import WeightsError
from fakesift.features import localiser
from fakesift.features.extractor import Extraction, ExtractorSpec
from fakesift.features.weights import HubFile, checksum, locate, supplied_folder
from fakesift.media.frames import Pixels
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


class FusedNetworks(nn.ModuleDict):
    @classmethod
    def installed(cls) -> Self:
        return cls({_key(name): pretrained(name) for name in _files()}).eval()

    @classmethod
    def from_bytes(cls, weights: bytes) -> Self:
        state = load(weights)
        stored = {key.partition(".")[0] for key in state}
        names = (name for name in FROM_HUB | FROM_FOLDER if _key(name) in stored)
        networks = cls({_key(name): _without_classifier(_untrained(name)) for name in names})
        networks.load_state_dict(state)
        return networks.eval()

    def to_bytes(self) -> bytes:
        return save({name: one.contiguous() for name, one in self.state_dict().items()})

    def forward(self, squares: NDArray[np.uint8]) -> list[Tensor]:
        """Each network's features, of a batch from `square_of`."""
        levels = ((torch.from_numpy(squares) - _MEAN) / _DEVIATION).permute(0, 3, 1, 2)
        return [network(levels) for network in self.values()]


class Fusion:
    """Its spec holds the networks if they were fine-tuned, and otherwise one checksum of all their checksums."""

    current: ClassVar = ExtractorSpec("fusion", 1)
    kind: ClassVar = Kind.DETAIL
    precision = "float32"

    def __init__(self, spec: ExtractorSpec) -> None:
        if not spec.trained and spec != self.installed():
            raise WeightsError(
                "The model was trained with other fusion networks than those on this machine. "
                f"{supplied_folder('fusion')} must hold the same files as it did then."
            )
        self._networks = FusedNetworks.from_bytes(spec.trained) if spec.trained else FusedNetworks.installed()

    @classmethod
    def installed(cls) -> ExtractorSpec:
        checksums = "".join(map(checksum, _files().values()))
        return replace(cls.current, weights_sha256=hashlib.sha256(checksums.encode()).hexdigest())

    @torch.inference_mode()
    def extract(self, part: Detail) -> Extraction:
        return Extraction(vector=torch.cat(self._networks(square_of(part.frames[0])[None]), 1)[0].half().numpy())


def square_of(frame: Pixels) -> Pixels:
    return np.array(Image.fromarray(frame).resize((_SIDE_PX, _SIDE_PX), Image.Resampling.BICUBIC))


def _key(name: str) -> str:
    return name.partition(".")[0]  # torch allows no dot in a module's name.


def _files() -> dict[str, Path]:
    return {name: path for name in FROM_HUB | FROM_FOLDER if (path := _file(name)).exists()}


def _file(name: str) -> Path:
    if name in FROM_FOLDER:
        return supplied_folder("fusion") / FROM_FOLDER[name]
    return locate(HubFile(f"timm/{name}", FROM_HUB[name], "model.safetensors"))


def pretrained(name: str) -> Any:
    network, path = _untrained(name), _file(name)
    if name in FROM_HUB:
        network.load_state_dict(load_file(path))
    else:
        try:
            network.load_state_dict(torch.load(path, map_location="cpu", weights_only=True))
        except (pickle.UnpicklingError, RuntimeError, EOFError, TypeError, KeyError, IndexError, OSError) as error:
            raise WeightsError(f"{path} is damaged, or is not torchvision's weights for {name}.") from error
    return _without_classifier(network).eval()


def _untrained(name: str) -> Any:
    import timm  # Slow to import, and the default model needs neither.
    import torchvision

    return timm.create_model(name) if name in FROM_HUB else torchvision.models.get_model(name)


def _without_classifier(network: Any) -> Any:
    if not hasattr(network, "reset_classifier"):  # torchvision's
        return nn.Sequential(*list(network.children())[:-1], nn.AdaptiveAvgPool2d(1), nn.Flatten())
    network.reset_classifier(0)
    return network
