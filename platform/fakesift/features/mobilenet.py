"""MobileNetV2 as far as stride 16, under timm's names, so that its weights load without the wait for timm."""

from collections import OrderedDict

from torch import Tensor, nn

from fakesift.features.convolutions import RELU6, Norm

_STAGES = ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1))  # Channels, blocks, and the first block's stride
_EXPANSION = 6


class MobileNet(nn.Module):
    """Only holds the layers."""

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = nn.Conv2d(3, 32, 3, 2, 1, bias=False), Norm(32, RELU6)
        first = OrderedDict(conv_dw=_depthwise(32, 1), bn1=Norm(32, RELU6), conv_pw=_pointwise(32, 16), bn2=Norm(16))
        self.blocks, inputs = nn.Sequential(nn.Sequential(nn.Sequential(first))), 16
        for outputs, count, stride in _STAGES:
            rest = (_Residual(_bottleneck(outputs, outputs, 1)) for _ in range(count - 1))
            self.blocks.append(nn.Sequential(nn.Sequential(_bottleneck(inputs, outputs, stride)), *rest))
            inputs = outputs


class _Residual(nn.Sequential):
    def forward(self, maps: Tensor) -> Tensor:
        changed: Tensor = super().forward(maps)  # type: ignore[no-untyped-call]
        return changed + maps


def _bottleneck(inputs: int, outputs: int, stride: int) -> OrderedDict[str, nn.Module]:
    wide = _EXPANSION * inputs
    return OrderedDict(
        conv_pw=_pointwise(inputs, wide),
        bn1=Norm(wide, RELU6),
        conv_dw=_depthwise(wide, stride),
        bn2=Norm(wide, RELU6),
        conv_pwl=_pointwise(wide, outputs),
        bn3=Norm(outputs),
    )


def _pointwise(inputs: int, outputs: int) -> nn.Module:
    return nn.Conv2d(inputs, outputs, 1, bias=False)


def _depthwise(channels: int, stride: int) -> nn.Module:
    return nn.Conv2d(channels, channels, 3, stride, 1, groups=channels, bias=False)
