"""FaceNet's identity embedding and middle layers. No hub has its weights, so the operator pulls or supplies them."""

import pickle
import shutil
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from typing import Any, ClassVar
from urllib.request import urlopen

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import normalize

from fakesift.domain.errors import WeightsError
from fakesift.domain.files import replacing
from fakesift.features.extractor import IDENTITY, Extraction, ExtractorSpec
from fakesift.features.weights import checksum, supplied_folder, verified
from fakesift.media.parts import FaceCrop, Kind

FILENAME = "20180402-114759-vggface2.pt"
RELEASE_URL = f"https://github.com/timesler/facenet-pytorch/releases/download/v2.2.9/{FILENAME}"
_SIDE_PX = 160
_MIDDLE_LAYERS = ("conv2d_4b", "repeat_1", "mixed_6a", "repeat_2")


class FaceNet:
    """The embedding gives the drift of identity along a track, since a swap's likeness wavers.

    It was trained to ignore all else, so the head also gets the mean maps of the layers before it.
    """

    current: ClassVar = ExtractorSpec(IDENTITY, 2)
    kind: ClassVar = Kind.FACE
    precision = "float32"

    def __init__(self, spec: ExtractorSpec) -> None:
        if not weights_path().exists():
            raise WeightsError(
                f"The model needs FaceNet's weights at {weights_path()}. Run 'fakesift models pull facenet'."
            )
        self._network = _load(verified(weights_path(), spec.weights_sha256))

    @classmethod
    def installed(cls) -> ExtractorSpec | None:
        """The spec for the weights on this machine, if there are any."""
        return replace(cls.current, weights_sha256=checksum(path)) if (path := weights_path()).exists() else None

    @torch.inference_mode()
    def extract(self, part: FaceCrop) -> Extraction:
        levels = torch.from_numpy(np.array(part.pixels.resize((_SIDE_PX, _SIDE_PX), Image.Resampling.BICUBIC)))
        maps, means = ((levels - 127.5) / 128)[None].permute(0, 3, 1, 2), []
        for name, layer in self._network.named_children():
            maps = layer(maps.flatten(1) if name == "last_linear" else maps)
            if name in _MIDDLE_LAYERS:
                means.append(maps.mean((2, 3)))
        return Extraction(vector=torch.cat([normalize(maps), *means], 1)[0].half().numpy())


def weights_path() -> Path:
    return supplied_folder("facenet") / FILENAME


def pull_weights(source: str = RELEASE_URL) -> Path:
    """Fetch them from an address, a file, or a folder that holds FILENAME. Only what loads replaces what is there."""
    target, local = weights_path(), Path(source)
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as partial:
        try:
            if source.startswith(("https://", "http://")):
                with urlopen(source, timeout=60) as response, partial.open("wb") as file:
                    shutil.copyfileobj(response, file)
            else:
                shutil.copyfile(local / FILENAME if local.is_dir() else local, partial)
        except (OSError, HTTPException, ValueError) as error:
            raise WeightsError(f"Cannot get FaceNet's weights from {source}: {error}") from error
        _load(partial, source)
    return target


def _load(path: Path, origin: str | None = None) -> Any:
    from facenet_pytorch import InceptionResnetV1

    network = InceptionResnetV1()
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        # Strictly, because with random weights every face is the same person. `logits` only names the training set.
        network.load_state_dict({name: one for name, one in state.items() if not name.startswith("logits.")})
    except (pickle.UnpicklingError, RuntimeError, EOFError, AttributeError, KeyError, IndexError, OSError) as error:
        raise WeightsError(f"{origin or path} is damaged, or is not the weights of InceptionResnetV1.") from error
    return network.eval().to(memory_format=torch.channels_last)
