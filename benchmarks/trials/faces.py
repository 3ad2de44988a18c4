"""Ways to find swapped faces, each trained on one of the two collections and tried on the other.

It needs 'fakesift models pull facenet'.
"""

import numpy as np

from fakesift.features.extractor import IDENTITY_LENGTH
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
    facenet, names = FaceNet(FaceNet.installed()), ("embedding", "middle")
    return lambda part: dict(zip(names, np.split(facenet.extract(part).vector, [IDENTITY_LENGTH]), strict=True))


def face_bench(corpus, folder):
    judged = sampled(corpus, ["face-image"], MOST_FILES)
    blends = copies([one for one in judged if not one.fake], SelfBlend(0), fake=True)
    return Bench(folder, Kind.FACE, judged, blends=blends)


def main(corpus, folder):
    bench = face_bench(corpus, folder)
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
        ("FaceNet's embedding and middle layers", "facenet", ["embedding", "middle"]),
        ("Shearlets", "shearlets", ["all"]),
    ):
        alone = bench.report(name, bench.scores(describer, names, HEAD, ["blends"]))
        bench.report(f"{name}, with the default's", bench.joined(default, alone))
