"""CLIP's ViT-L/14, in int8 like the default's backbone."""

import timm
import torch
from torch.nn.functional import layer_norm

from fakesift.features import clip
from fakesift.features.int8 import Int8Dense
from fakesift.features.weights import locate


@torch.no_grad()
def large_network(depth, usual_views):
    """From a view of 224 pixels square to its tokens after each block: (depth, 257, 1024)."""
    weights = {"file": str(locate(clip.LARGE.weights))}
    network = timm.create_model(clip.LARGE.architecture, pretrained=True, pretrained_cfg_overlay=weights).eval()
    network.blocks, inputs = network.blocks[:depth], {}

    def tokens_of(view):
        levels = (torch.tensor(view[None]) - clip._MEAN) / clip._DEVIATION
        tokens = network.norm_pre(network._pos_embed(network.patch_embed(levels.permute(0, 3, 1, 2))))
        return torch.cat([layer_norm(tokens := block(tokens), (1024,)) for block in network.blocks])

    layers = [one for one in network.blocks.modules() if isinstance(one, torch.nn.Linear)]
    hooks = [
        one.register_forward_pre_hook(lambda own, given: inputs.setdefault(own, []).append(given[0][0]))
        for one in layers
    ]
    for view in usual_views:
        tokens_of(view)
    for layer, hook in zip(layers, hooks, strict=True):
        hook.remove()
        usual = torch.cat(inputs.pop(layer))
        layer.forward = Int8Dense(layer.weight, layer.bias, usual.mean(0), usual.std(0) + 1e-4)
    return tokens_of
