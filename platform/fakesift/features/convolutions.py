"""Convolutions with their norms and activations: apart for training, and as one step for scanning."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

RELU, RELU6 = (0.0, float("inf")), (0.0, 6.0)


class Norm(nn.BatchNorm2d):
    """A batch norm, whose output is then kept within `limits`."""

    def __init__(self, channels: int, limits: tuple[float, float] | None = None) -> None:
        super().__init__(channels)
        self.limits = limits

    def forward(self, maps: Tensor) -> Tensor:
        normed = super().forward(maps)
        return nn.functional.hardtanh_(normed, *self.limits) if self.limits else normed


def fuse(network: nn.Module, dtype: torch.dtype) -> None:
    """In place, for scanning: each map is then passed over once, where training passes three times."""
    sequences = [module for module in network.modules() if isinstance(module, nn.Sequential)]
    for sequence in sequences if torch.backends.mkldnn.is_available() else ():
        for index, (one, following) in enumerate(pairwise(list(sequence))):
            if isinstance(one, nn.Conv2d) and isinstance(following, Norm):
                sequence[index], sequence[index + 1] = _Fused(one, following, dtype), nn.Identity()


class _Fused(nn.Module):
    def __init__(self, convolution: nn.Conv2d, norm: Norm, dtype: torch.dtype) -> None:
        super().__init__()
        folded = fuse_conv_bn_eval(convolution, norm).to(dtype).requires_grad_(False)
        activation = ("hardtanh", list(norm.limits)) if norm.limits else ("none", [])
        shape = (folded.padding, folded.stride, folded.dilation, folded.groups)
        self._dtype, self._arguments = dtype, (folded.weight, folded.bias, *shape, *activation, "")

    def forward(self, maps: Tensor) -> Tensor:
        result: Tensor = torch.ops.mkldnn._convolution_pointwise(maps.to(self._dtype), *self._arguments)
        return result
