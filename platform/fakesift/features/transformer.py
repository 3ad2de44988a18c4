"""A transformer block with its norms first, in the forms that each machine does fastest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, linear

from fakesift.features.hardware import Precision
from fakesift.features.int8 import USUAL_TOKENS

Layer = Callable[[Tensor], Tensor]
HEAD_WIDTH = 64


def dense(weight: Tensor, bias: Tensor, precision: Precision) -> Layer:
    dtype = precision.products
    weight, bias = weight.to(precision.device, dtype), bias.to(precision.device, dtype)
    if weight.is_cuda or not torch.backends.mkldnn.is_available():
        return lambda tokens: linear(tokens.to(dtype), weight, bias).float()
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, USUAL_TOKENS)  # Or oneDNN repacks it on every call.
    return lambda tokens: torch.ops.mkldnn._linear_pointwise(tokens.to(dtype), packed, bias, "none", [], "").float()


def norm(weight: Tensor, bias: Tensor, precision: Precision) -> Layer:
    weight, bias = weight.to(precision.device), bias.to(precision.device)
    return partial(layer_norm, normalized_shape=weight.shape, weight=weight, bias=bias)


def with_scaled_queries(qkv: Tensor) -> Tensor:
    """The weight or bias of `Block.qkv`, from the usual one."""
    return torch.cat([qkv[: len(qkv) // 3] * HEAD_WIDTH**-0.5, qkv[len(qkv) // 3 :]])


@dataclass(frozen=True)
class Block:
    """Its steps are apart, so that a caller can stop at what it needs. Tokens are (batch, count, width), in fp32."""

    attention_norm: Layer
    qkv: Layer
    project: Layer
    mlp_norm: Layer
    widen: Layer
    activate: Layer
    narrow: Layer
    products: torch.dtype

    def attend(self, tokens: Tensor, wanted: int | None = None) -> Tensor:
        """The first `wanted` tokens, after they have attended to all."""
        mixed = self.qkv(self.attention_norm(tokens)).unflatten(2, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        queries, keys, values = mixed.to(self.products, memory_format=torch.contiguous_format, copy=True)
        # At these lengths, two plain products take less than half the time of torch's fused attention.
        heard = ((queries[:, :, :wanted] @ keys.mT).softmax(-1) @ values).transpose(1, 2)
        heard = heard.to(torch.float32, memory_format=torch.contiguous_format).flatten(2)
        return self.project(heard).add_(tokens[:, :wanted])

    def hidden(self, tokens: Tensor) -> Tensor:
        return self.activate(self.widen(self.mlp_norm(tokens)))
