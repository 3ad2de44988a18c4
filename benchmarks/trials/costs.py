"""What each extractor takes of one core for one part, on a few dev files."""

import time
from collections import defaultdict

import numpy as np
import torch

from fakesift.features.facenet import FaceNet
from fakesift.features.fusion import Fusion
from fakesift.features.registry import extractor_for
from fakesift.features.shearlets import Shearlets
from fakesift.learning.style_transfer import restyle
from fakesift.media.parts import Kind
from fakesift.media.reading import reading
from fakesift.models.bundle import load_bundle
from trials.bench import DEV, sampled

FILES = {"generated-image": 12, "face-video": 2, "speech": 6}


def main(corpus, _):
    torch.set_num_threads(1)
    specs = filter(None, (*load_bundle().extractors, Shearlets.current, Fusion.installed(), FaceNet.installed()))
    methods = [(spec.name, extractor_for(spec).kind, extractor_for(spec)(spec).extract) for spec in specs]
    methods.append(("style transfer", Kind.SCENE, lambda part: restyle(part.pixels, part.pixels.rotate(180))))
    seconds = defaultdict(list)
    for task, count in FILES.items():
        for sample in [one for one in sampled(corpus, [task], 0) if one.collection == DEV][:count]:
            with sample.path.open("rb") as file, reading(file, list(Kind)) as (_, parts):
                for part in parts:
                    for name, _, method in (one for one in methods if one[1] is part.kind):
                        started = time.perf_counter()
                        method(part)
                        seconds[task, name].append(time.perf_counter() - started)
    for (task, name), own in seconds.items():
        print(f"| {task} | {name} | {1000 * np.median(own):.0f} ms |")
