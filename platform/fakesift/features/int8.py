"""A dense layer in 8-bit integers, which is twice as quick as bf16 and nearly as true."""

from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor

_MOST = 127
_LEAST = 1e-9
_ZERO = 128  # oneDNN is quick only with unsigned inputs.
_NO_OFFSET = torch.zeros(1, dtype=torch.int64)
USUAL_TOKENS = 197


class Int8Dense:
    """Takes (1, tokens, inputs) in fp32. `centre` and `spread` say what each input is usually like.

    They only share the rounding out fairly: each token is scaled to its own largest number, so none is ever clipped.
    The first token, which the heads read, sends what rounding takes from it through as one more row. The errors
    of the others average out in attention.
    """

    def __init__(self, weight: Tensor, bias: Tensor, centre: Tensor, spread: Tensor) -> None:
        # SmoothQuant's balance between the errors of inputs and of weights
        step = (spread / weight.square().mean(0).sqrt().clamp(min=1e-6)).sqrt()
        scaled = weight * step
        self._scales = _reach(scaled).clamp(min=1e-12) / _MOST
        self._packed = _packed(scaled.div_(self._scales[:, None]).round_().to(torch.int8))
        self._gain, self._shift = 1 / step, -centre / step
        self._bias = bias + weight @ centre

    def __call__(self, tokens: Tensor) -> Tensor:
        # Small steps are NumPy's, which starts them several times sooner.
        rows = (levels := torch.empty(tokens.shape[1] + 1, tokens.shape[2])).numpy()
        torch.addcmul(self._shift, tokens, self._gain, out=levels[None, :-1])
        step = max(abs(rows[0]).max(), _LEAST) / _MOST
        rows[-1] = rows[0] - step * np.rint(rows[0] / step)
        rows[0] -= rows[-1]
        steps = np.maximum(levels.amax(1, True).numpy(), -levels.amin(1, True).numpy()).clip(_LEAST) / _MOST
        levels.mul_(torch.from_numpy(1 / steps))
        rounded = cv2.convertScaleAbs(rows, beta=_ZERO)  # One pass, where torch takes three
        rows = (sums := _product(torch.from_numpy(rounded), self._packed, self._scales)).numpy()
        rows[0] += rows[-1] * (steps[-1] / steps[0])
        return torch.addcmul(self._bias, sums, torch.from_numpy(steps), out=sums)[None, :-1]


def _reach(weight: Tensor) -> Tensor:
    """What must fit in a byte, by row. Without VNNI, oneDNN adds the products of neighbours in 16 bits."""
    largest = weight.abs().amax(1)
    return largest if _has_wide_sums() else largest.maximum((weight[:, ::2] + weight[:, 1::2]).abs_().amax(1))


@cache
def _has_wide_sums() -> bool:
    levels, weights = torch.full((16, 64), 255, dtype=torch.uint8), torch.full((64, 64), _MOST, dtype=torch.int8)
    return bool((_product(levels, _packed(weights), torch.ones(64)) == 64 * _MOST * _MOST).all())


def _packed(weight: Tensor) -> Tensor:
    packed: Tensor = torch.ops.onednn.qlinear_prepack(weight, [USUAL_TOKENS, weight.shape[1]])
    return packed


def _product(levels: Tensor, packed: Tensor, scales: Tensor) -> Tensor:
    sums: Tensor = torch.ops.onednn.qlinear_pointwise.default(
        levels, 1.0, _ZERO, packed, scales, _NO_OFFSET, None, 1.0, 0, torch.float32, "none", [], ""
    )
    return sums
