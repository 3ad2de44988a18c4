"""ViT-L/14 on swapped faces, pooled by region as the default's backbone is."""

import numpy as np
import torch

from fakesift.features.clip import LARGE
from fakesift.features.face_vit import FaceRegions
from fakesift.features.large_face_vit import _BLOCKS as LATE
from fakesift.features.large_face_vit import _INNER, _MOUTH
from trials.bench import DEV, HEADER
from trials.faces import HEAD, face_bench
from trials.large import large_network

MIDDLE = (8, 10, 12, 14)  # Blocks. The late ones are as far along as the default's.


def large_describer(usual_faces):
    tokens_of = large_network(LATE[-1], [np.asarray(part.pixels) for part in usual_faces])

    def pooled(tokens):
        patches = tokens[1:].unflatten(0, (LARGE.grid, LARGE.grid))
        return torch.cat([tokens[0], patches[_INNER].mean((0, 1)), patches[_MOUTH].mean((0, 1))]).half().numpy()

    def describe(part):
        tokens = tokens_of(np.asarray(part.pixels))
        return {block: pooled(tokens[block - 1]) for block in (*MIDDLE, *LATE)}

    return describe


def main(corpus, folder):
    bench, regions = face_bench(corpus, folder), FaceRegions(FaceRegions.current)
    usual = [one for one in bench.sets["judged"] if one.collection != DEV][::200]
    describers = {
        "vit": lambda part: {"all": regions.extract(part).vector},
        "large": large_describer([part for one in usual for part in bench.parts(one)]),
    }
    bench.describe(describers)
    bench.describe(describers, "blends")

    print(HEADER)
    default = bench.report("The default's head", bench.scores("vit", ["all"], HEAD, ["blends"]))
    for name, blocks in (("middle blocks", MIDDLE), ("late blocks", LATE)):
        alone = bench.report(f"ViT-L/14, {name}", bench.scores("large", blocks, HEAD, ["blends"]))
        bench.report("The same, with the default's", bench.joined(default, alone))
