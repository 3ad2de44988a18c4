"""CLIP's ViT-B/16 from timm, run only as far as its class tokens are wanted."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from safetensors import safe_open
from timm.models.vision_transformer import checkpoint_filter_fn
from torch import Tensor
from torch.nn.functional import linear, silu

from fakesift.features.weights import HubFile, verified_weights

ARCHITECTURE = "vit_base_patch16_clip_quickgelu_224.openai"
WEIGHTS = HubFile(
    "timm/vit_base_patch16_clip_224.openai", "977e3dd0ec55ab8da155f2fbeb6b5f54948b6e3d", "open_clip_model.safetensors"
)
SIDE_PX = 224
_TOKENS = 197
_QUICK_GELU_SLOPE = 1.702


class Clip:
    """Works in bf16 where the processor has instructions for it, and otherwise in fp32."""

    def __init__(self, sha256: str | None, depth: int) -> None:
        self.dtype = torch.bfloat16 if _has_fast_bf16() else torch.float32
        with safe_open(verified_weights(WEIGHTS, sha256), "pt") as file:
            tower = {name: file.get_tensor(name) for name in file.keys() if name.startswith("visual.")}  # noqa: SIM118
        with torch.device("meta"):  # Random initial weights would take a second to draw.
            model: Any = timm.create_model(ARCHITECTURE)
        model.load_state_dict(checkpoint_filter_fn(tower, model), assign=True)
        model.requires_grad_(False).eval()
        self._blocks = [_QuickBlock(block, self.dtype) for block in model.blocks[:depth]]
        model.blocks = torch.nn.Sequential()
        self._stem = model.to(self.dtype)
        self._mean, self._deviation = (255 * torch.tensor(model.pretrained_cfg[name]) for name in ("mean", "std"))

    @torch.inference_mode()
    def class_tokens(self, pixels: Image.Image, depth: int) -> Tensor:
        """The class token after each of the first `depth` blocks, (depth, 768), for RGB pixels of SIDE_PX square.

        One picture at a time: a processor is no faster on more, and bf16 rounds differently at each batch size.
        """
        levels = (torch.from_numpy(np.array(pixels)) - self._mean) / self._deviation
        patches = self._stem.patch_embed(levels.permute(2, 0, 1)[None].to(self.dtype))
        tokens = self._stem.norm_pre(self._stem._pos_embed(patches))[0]
        found = []
        for number, block in enumerate(self._blocks[:depth], 1):
            tokens = block(tokens, wanted=1 if number == depth else _TOKENS)
            found.append(tokens[0])
        return torch.stack(found).float()


class _QuickBlock:
    """The arithmetic of timm's block, in the forms that a processor does fastest."""

    def __init__(self, block: Any, dtype: torch.dtype) -> None:
        attention, mlp = block.attn, block.mlp
        self._heads, self._scale = attention.num_heads, attention.scale
        self._norm1, self._norm2 = block.norm1.to(dtype), block.norm2.to(dtype)
        self._qkv = _linear(attention.qkv.weight, attention.qkv.bias, dtype)
        self._project = _linear(attention.proj.weight, attention.proj.bias, dtype)
        # QuickGELU(x) = SiLU(1.702 x) / 1.702, and SiLU is one pass over memory where QuickGELU is three.
        self._widen = _linear(mlp.fc1.weight * _QUICK_GELU_SLOPE, mlp.fc1.bias * _QUICK_GELU_SLOPE, dtype)
        self._narrow = _linear(mlp.fc2.weight / _QUICK_GELU_SLOPE, mlp.fc2.bias, dtype)

    def __call__(self, tokens: Tensor, wanted: int) -> Tensor:
        """(tokens, 768) in; the first `wanted` of them out."""
        mixed = self._qkv(self._norm1(tokens)).view(len(tokens), 3, self._heads, -1)
        queries, keys, values = mixed.permute(1, 2, 0, 3)
        # At this length, two plain products take less than half the time of torch's fused attention.
        attention = ((queries[:, :wanted] * self._scale) @ keys.mT.contiguous()).softmax(-1)
        tokens = tokens[:wanted] + self._project((attention @ values.contiguous()).transpose(0, 1).flatten(1))
        return tokens + self._narrow(silu(self._widen(self._norm2(tokens)), inplace=True))


def _linear(weight: Tensor, bias: Tensor, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    weight, bias = weight.to(dtype), bias.to(dtype)
    if dtype is not torch.bfloat16:
        return partial(linear, weight=weight, bias=bias)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, _TOKENS)  # Or oneDNN repacks it on every call.
    return lambda tokens: torch.ops.mkldnn._linear_pointwise(tokens, packed, bias, "none", [], "")


def _has_fast_bf16() -> bool:
    # The second test heeds ONEDNN_MAX_CPU_ISA.
    return bool(torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported())
