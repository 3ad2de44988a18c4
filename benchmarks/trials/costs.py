"""What each method takes of one core for one part, on a few dev files. FaceNet is timed if its weights are here."""

import time
from collections import defaultdict
from unittest.mock import patch

import numpy as np
import torch

from fakesift.features import frame_head, localiser, region_networks
from fakesift.features.facenet import FaceNet
from fakesift.features.fusion import Fusion
from fakesift.features.registry import extractor_for
from fakesift.features.shearlets import Shearlets
from fakesift.media.parts import Kind
from fakesift.media.reading import reading
from fakesift.models.bundle import load_bundle
from trials.bench import sampled

FILES = {"generated-image": 12, "face-video": 4, "speech": 12}
STEPS_OF_REGIONS = (
    (region_networks, "find_twins"),
    (region_networks, "block_features"),
    (localiser.Localiser, "__call__"),
    (frame_head.FrameHead, "__call__"),
)


def main(corpus, _):
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    seconds = defaultdict(list)

    def timed(name, function):
        def run(*arguments):
            started = time.thread_time()
            result = function(*arguments)
            seconds[name].append(time.thread_time() - started)
            return result

        return run

    specs = filter(None, (*load_bundle().extractors, Shearlets.current, Fusion.installed(), FaceNet.installed()))
    extractors = {spec.name: extractor_for(spec)(spec) for spec in specs}
    for owner, name in STEPS_OF_REGIONS:
        patch.object(owner, name, timed(f"{owner.__name__}.{name}", getattr(owner, name))).start()
    print("| Files | Method | Median ms a call | Calls |\n| --- | --- | --- | --- |")
    for task, count in FILES.items():
        for sample in sampled(corpus, [task], 0)[:count]:
            with sample.path.open("rb") as file, reading(file, list(Kind), 1) as (_, parts):
                for part in parts:
                    for name, extractor in extractors.items():
                        if extractor.kind is part.kind:
                            timed(name, extractor.extract)(part)
        for name, own in seconds.items():
            print(f"| {task} | {name} | {1000 * np.median(own):.0f} | {len(own)} |")
        seconds.clear()
    patch.stopall()
    torch.set_num_threads(threads)  # For the sections that follow
