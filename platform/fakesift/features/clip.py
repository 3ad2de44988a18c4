"""CLIP's ViT-B/16 from timm, run only as far as it is wanted."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from safetensors import safe_open
from timm.models.vision_transformer import checkpoint_filter_fn
from torch import Tensor
from torch.nn.functional import silu

from fakesift.features.transformer import Block, dense, fastest_dtype, norm
from fakesift.features.weights import HubFile, verified_weights

ARCHITECTURE = "vit_base_patch16_clip_quickgelu_224.openai"
WEIGHTS = HubFile(
    "timm/vit_base_patch16_clip_224.openai", "977e3dd0ec55ab8da155f2fbeb6b5f54948b6e3d", "open_clip_model.safetensors"
)
SHA256 = "4b8699299b1e8997753c64b052ba32031449d5d853f55a039148560ee02b820f"
SIDE_PX = 224
GRID = 14  # Patches to a side
DEPTH = 11
_QUICK_GELU_SLOPE = 1.702


class Clip:
    """Takes RGB pixels of SIDE_PX square. Works in bf16 where the processor is fast at it, and otherwise in fp32."""

    def __init__(self, weights: Path, dtype: torch.dtype) -> None:
        self.dtype = dtype
        with safe_open(weights, "pt") as file:
            tower = {name: file.get_tensor(name) for name in file.keys() if name.startswith("visual.")}  # noqa: SIM118
        with torch.device("meta"):  # Random initial weights would take a second to draw.
            model: Any = timm.create_model(ARCHITECTURE)
        model.load_state_dict(checkpoint_filter_fn(tower, model), assign=True)
        model.requires_grad_(False).eval()
        self.blocks = [_block(block, dtype) for block in model.blocks[:DEPTH]]
        model.blocks = torch.nn.Sequential()
        self._stem = model.to(dtype)
        self._mean, self._deviation = (255 * torch.tensor(model.pretrained_cfg[name]) for name in ("mean", "std"))

    def embed(self, pixels: Image.Image) -> Tensor:
        """What the first block takes: the class token, then the patches row by row."""
        levels = (torch.from_numpy(np.array(pixels)) - self._mean) / self._deviation
        patches = self._stem.patch_embed(levels.permute(2, 0, 1)[None].to(self.dtype))
        tokens: Tensor = self._stem.norm_pre(self._stem._pos_embed(patches))[0]
        return tokens

    @torch.inference_mode()
    def class_tokens(self, pixels: Image.Image, depth: int) -> Tensor:
        """The class token after each of the first `depth` blocks: (depth, 768)."""
        tokens, found = self.embed(pixels), []
        for number, block in enumerate(self.blocks[:depth], 1):
            tokens = block.attend(tokens, wanted=1 if number == depth else None)
            tokens = tokens + block.narrow(block.hidden(tokens))
            found.append(tokens[0])
        return torch.stack(found).float()


def shared_clip(sha256: str | None) -> Clip:
    """One copy serves all extractors."""
    return _loaded(verified_weights(WEIGHTS, sha256), fastest_dtype())


_loaded = lru_cache(maxsize=1)(Clip)


def _block(block: Any, dtype: torch.dtype) -> Block:
    attention, mlp = block.attn, block.mlp
    return Block(
        attention_norm=norm(block.norm1.weight, block.norm1.bias, dtype),
        qkv=dense(attention.qkv.weight, attention.qkv.bias, dtype),
        project=dense(attention.proj.weight, attention.proj.bias, dtype),
        mlp_norm=norm(block.norm2.weight, block.norm2.bias, dtype),
        # QuickGELU(x) = SiLU(1.702 x) / 1.702, and SiLU is one pass over memory where QuickGELU is three.
        widen=dense(mlp.fc1.weight * _QUICK_GELU_SLOPE, mlp.fc1.bias * _QUICK_GELU_SLOPE, dtype),
        activate=partial(silu, inplace=True),
        narrow=dense(mlp.fc2.weight / _QUICK_GELU_SLOPE, mlp.fc2.bias, dtype),
    )
