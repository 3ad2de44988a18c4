"""A transformer block with its norms first, in the forms that a processor does fastest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, linear

Layer = Callable[[Tensor], Tensor]
_HEAD_WIDTH = 64
_USUAL_TOKENS = 197


def fastest_dtype() -> torch.dtype:
    """bf16 where the processor has instructions for it. The second test heeds ONEDNN_MAX_CPU_ISA."""
    fast = torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if fast else torch.float32


def dense(weight: Tensor, bias: Tensor, dtype: torch.dtype) -> Layer:
    weight, bias = weight.to(dtype), bias.to(dtype)
    if dtype is not torch.bfloat16:
        return partial(linear, weight=weight, bias=bias)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_TOKENS)  # Or oneDNN repacks it on every call.
    return lambda tokens: torch.ops.mkldnn._linear_pointwise(tokens, packed, bias, "none", [], "")


def norm(weight: Tensor, bias: Tensor, dtype: torch.dtype) -> Layer:
    return partial(layer_norm, normalized_shape=weight.shape, weight=weight.to(dtype), bias=bias.to(dtype))


@dataclass(frozen=True)
class Block:
    """Its steps are apart, so that a caller can stop at what it needs. Tokens are (count, width)."""

    attention_norm: Layer
    qkv: Layer
    project: Layer
    mlp_norm: Layer
    widen: Layer
    activate: Layer
    narrow: Layer

    def attend(self, tokens: Tensor, wanted: int | None = None) -> Tensor:
        """The first `wanted` tokens, after they have attended to all."""
        mixed = self.qkv(self.attention_norm(tokens)).view(len(tokens), 3, -1, _HEAD_WIDTH)
        queries, keys, values = mixed.permute(1, 2, 0, 3)
        # At these lengths, two plain products take less than half the time of torch's fused attention.
        attention = ((queries[:, :wanted] * _HEAD_WIDTH**-0.5) @ keys.mT.contiguous()).softmax(-1)
        return tokens[:wanted] + self.project((attention @ values.contiguous()).transpose(0, 1).flatten(1))

    def hidden(self, tokens: Tensor) -> Tensor:
        return self.activate(self.widen(self.mlp_norm(tokens)))
