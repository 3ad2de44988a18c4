"""CLIP's ViT, run only as far as it is wanted. timm takes longer to import than all this takes to load."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import silu

from fakesift.features.batching import Describer, describer
from fakesift.features.cores import sharing_cores
from fakesift.features.hardware import Precision, fastest_precision
from fakesift.features.int8 import Int8Dense
from fakesift.features.transformer import Block, Layer, dense, norm, with_scaled_queries
from fakesift.features.weights import HubFile, verified_weights


@dataclass(frozen=True)
class Size:
    architecture: str  # timm's name
    weights: HubFile
    sha256: str
    usual_inputs: Path  # From fakesift.learning.usual_inputs
    grid: int  # Patches to a side
    depth: int  # The blocks that are used


_FILE = "open_clip_model.safetensors"
BASE = Size(
    "vit_base_patch16_clip_quickgelu_224.openai",
    HubFile("timm/vit_base_patch16_clip_224.openai", "977e3dd0ec55ab8da155f2fbeb6b5f54948b6e3d", _FILE),
    "4b8699299b1e8997753c64b052ba32031449d5d853f55a039148560ee02b820f",
    Path(__file__).with_name("clip_inputs.safetensors"),
    grid=14,
    depth=11,
)
LARGE = Size(
    "vit_large_patch14_clip_quickgelu_224.openai",
    HubFile("timm/vit_large_patch14_clip_224.openai", "18d0535469bb561bf468d76c1d73aa35156c922b", _FILE),
    "9ce2e8a8ebfff3793d7d375ad6d3c35cb9aebf3de7ace0fc7308accab7cd207e",
    Path(__file__).with_name("large_clip_inputs.safetensors"),
    grid=16,
    depth=22,
)
SIDE_PX = 224
_MEAN, _DEVIATION = 255 * torch.tensor([[0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711]])
_QUICK_GELU_SLOPE = 1.702


class Clip:
    def __init__(self, weights: Path, precision: Precision, size: Size = BASE) -> None:
        self._path, self._precision, self._grid = weights, precision, size.grid
        self._usual = load_file(size.usual_inputs) if precision.int8 else {}
        filters, first, places = self._read("conv1.weight", "class_embedding", "positional_embedding")
        exactly = Precision(device=precision.device)  # bf16 has fewer digits than a pixel, and would blur the grain.
        self._patch = dense(filters.permute(0, 2, 3, 1).flatten(1), torch.zeros(len(filters)), exactly)
        self._first, self._places = first.to(precision.device), places.to(precision.device)
        self._mean, self._deviation = _MEAN.to(precision.device), _DEVIATION.to(precision.device)
        scale, shift = self._read("ln_pre.weight", "ln_pre.bias")
        self._norm = norm(scale, shift, precision)
        with sharing_cores() as pool:
            self.blocks = list(pool.map(self._block, range(size.depth)))

    def embed(self, pixels: Tensor) -> Tensor:
        """From (batch, SIDE_PX, SIDE_PX, 3) in RGB, what the first block takes: the class token, then the patches."""
        grid = self._grid
        rows = ((pixels - self._mean) / self._deviation).view(len(pixels), grid, SIDE_PX // grid, grid, -1)
        patches = self._patch(rows.transpose(2, 3).reshape(len(pixels), grid * grid, -1))
        return self._norm(torch.cat([self._first.expand(len(pixels), 1, -1), patches], 1) + self._places)

    def class_tokens(self, pixels: Tensor, depth: int) -> Tensor:
        """The class token after each of the first `depth` blocks: (batch, depth, width)."""
        tokens, found = self.embed(pixels), []
        for number, block in enumerate(self.blocks[:depth], 1):
            tokens = block.attend(tokens, wanted=1 if number == depth else None)
            tokens = block.narrow(block.hidden(tokens)).add_(tokens)
            found.append(tokens[:, 0].clone())
        return torch.stack(found, 1)

    def mean_over(self, tokens: Tensor, region: tuple[slice, slice]) -> Tensor:
        """The mean token of these rows and columns of patches."""
        return torch.unflatten(tokens[:, 1:], 1, (self._grid, self._grid))[:, *region].mean((1, 2))

    def _block(self, number: int) -> Block:
        def pair(name: str) -> tuple[Tensor, Tensor]:
            weight, bias = self._read(*(f"transformer.resblocks.{number}.{name}{part}" for part in ("weight", "bias")))
            return weight, bias

        def layer(name: str, weight: Tensor, bias: Tensor) -> Layer:
            if self._precision.int8:
                return Int8Dense(weight, bias, *self._usual[f"{number}.{name}"].float())
            return dense(weight, bias, self._precision)

        narrow_weight, narrow_bias = pair("mlp.c_proj.")
        return Block(
            attention_norm=norm(*pair("ln_1."), self._precision),
            qkv=layer("qkv", *map(with_scaled_queries, pair("attn.in_proj_"))),
            project=layer("project", *pair("attn.out_proj.")),
            mlp_norm=norm(*pair("ln_2."), self._precision),
            # QuickGELU(x) = SiLU(1.702 x) / 1.702, and SiLU is one pass over memory where QuickGELU is three.
            widen=layer("widen", *(one * _QUICK_GELU_SLOPE for one in pair("mlp.c_fc."))),
            activate=partial(silu, inplace=True),
            narrow=layer("narrow", narrow_weight / _QUICK_GELU_SLOPE, narrow_bias),
            products=self._precision.products,
        )

    def _read(self, *names: str) -> list[Tensor]:
        """Copies, so that the file's pages do not stay in memory."""
        with safe_open(self._path, "pt") as file:
            return [file.get_tensor(f"visual.{name}").to(torch.float32, copy=True) for name in names]


def clip_describer(sha256: str | None, describe: Callable[[Clip, Tensor], Tensor], size: Size = BASE) -> Describer:
    """One copy of the weights serves all extractors."""
    weights, precision = verified_weights(size.weights, sha256), fastest_precision()
    return describer(partial(describe, _loaded(weights, precision, size)), precision.device)


_loaded = lru_cache(maxsize=2)(Clip)
