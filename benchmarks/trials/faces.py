"""Ways to find swapped faces, each trained on one of the two collections and tried on the other.

It needs 'fakesift models pull facenet'.
"""

import numpy as np
import torch

from fakesift.features.face_vit import FaceRegions
from fakesift.features.facenet import FaceNet
from fakesift.features.shearlets import Shearlets
from fakesift.learning.augment import SelfBlend
from fakesift.learning.fit_head import HeadSettings
from fakesift.media.parts import Kind
from trials.bench import HEADER, Bench, copies, sampled

MOST_FILES = 250
HEAD = HeadSettings(256, 0.2)


def facenet_describer():
    network = FaceNet(FaceNet.installed())._network

    def describe(part):
        maps, found = ((torch.from_numpy(np.array(part.pixels.resize((160, 160)))) - 127.5) / 128)[None], {}
        maps = maps.permute(0, 3, 1, 2)
        for name, layer in network.named_children():
            maps = layer(maps.flatten(1) if name == "last_linear" else maps)
            found[name] = maps[0].flatten(1).mean(1).numpy() if maps.ndim > 2 else maps[0].numpy()
        return found | {"embedding": found["last_bn"] / np.linalg.norm(found["last_bn"])}

    return describe


def main(corpus, folder):
    judged = sampled(corpus, ["face-image"], MOST_FILES)
    blends = copies([one for one in judged if not one.fake], SelfBlend(0), fake=True)
    bench = Bench(folder, Kind.FACE, judged, blends=blends)
    regions, shearlets = FaceRegions(FaceRegions.current), Shearlets(Shearlets.current)
    usual = {"vit": lambda part: {"all": regions.extract(part).vector}, "facenet": facenet_describer()}
    usual |= {"shearlets": lambda part: {"all": shearlets.extract(part).vector}}
    bench.describe(usual)
    bench.describe(usual, "blends")

    print(HEADER)
    default = bench.report("The default's head", bench.scores("vit", ["all"], HEAD, ["blends"]))
    bench.report("Without self-blends", bench.scores("vit", ["all"], HEAD))
    for name, describer, names in (
        ("FaceNet's embedding", "facenet", ["embedding"]),
        ("FaceNet's middle layers", "facenet", ["conv2d_4b", "repeat_1", "mixed_6a", "repeat_2"]),
        ("Shearlets", "shearlets", ["all"]),
    ):
        alone = bench.report(name, bench.scores(describer, names, HEAD, ["blends"]))
        bench.report(f"{name}, with the default's", bench.joined(default, alone))
