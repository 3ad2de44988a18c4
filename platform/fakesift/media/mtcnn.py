"""MTCNN's three networks, from facenet-pytorch's weights. Importing that package would take over a second."""

from functools import cache
from importlib.metadata import distribution

import torch
from torch import Tensor
from torch.nn.functional import conv2d, linear, max_pool2d, prelu

_POOLS = {"pnet": (2, 0, 0), "rnet": (3, 3, 0), "onet": (3, 3, 2, 0)}  # The side of the pool after each convolution


def run(name: str, pictures: Tensor) -> list[Tensor]:
    """From (n, 3, height, width): the chance of a face, the shifts of its box, and onet's landmarks."""
    weights, maps = _weights(name), pictures

    def through(layer: str) -> Tensor:
        return (conv2d if "conv" in layer else linear)(maps, weights[f"{layer}.weight"], weights[f"{layer}.bias"])

    for number, side in enumerate(_POOLS[name], 1):
        maps = prelu(through(f"conv{number}"), weights[f"prelu{number}.weight"])
        maps = max_pool2d(maps, side, 2, ceil_mode=True) if side else maps
    if name != "pnet":
        maps = maps.permute(0, 3, 2, 1).flatten(1)
        maps = prelu(through(f"dense{number + 1}"), weights[f"prelu{number + 1}.weight"])
    log_odds, *others = map(through, sorted({key.partition(".")[0] for key in weights if "_" in key}))
    return [(log_odds[:, 1] - log_odds[:, 0]).sigmoid(), *others]


@cache
def _weights(name: str) -> dict[str, Tensor]:
    path = distribution("facenet-pytorch").locate_file(f"facenet_pytorch/data/{name}.pt")
    stored = torch.load(str(path), weights_only=True).items()
    return {key: one.contiguous(memory_format=torch.channels_last) if one.ndim == 4 else one for key, one in stored}
