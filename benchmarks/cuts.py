"""Find cuts and repeats that were made in real clips, beside PySceneDetect and the paper's SVM.

    pip install --no-deps scenedetect==0.7.3
    python benchmarks/cuts.py SHEET [--model BUNDLE]

It takes the sheet's real videos outside the train split. Each is used up to its first change of shot, as
PySceneDetect sees it. Frames that the source had already dropped count against fakesift as false cuts.
"""

import argparse
import logging
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

import cv2
import numpy as np
import scenedetect

from fakesift.features.jobs import Job
from fakesift.features.pipeline import Pipeline
from fakesift.features.slices import Slices, split_rows
from fakesift.learning.edit_clip import converted, relit
from fakesift.learning.encode import encoded
from fakesift.learning.stock import clip_of
from fakesift.media.parts import Kind
from fakesift.models.bundle import load_bundle
from fakesift.models.continuity import FRAME_CUT, FRAME_DUPLICATION, continuity_findings
from fakesift.models.cuts import candidates, svm_margins
from sheets import real_videos

GAPS = (1, 2, 3, 5, 10, 20, 30, 60)
DETECTORS = ("fakesift", "the paper's SVM", "PySceneDetect")
TOLERANCE, CRF, MARGIN = 2, 25, 10


def shot_changes(video, detector):
    with NamedTemporaryFile(suffix=".mp4") as file:
        file.write(video)
        file.flush()
        return [start.frame_num for start, _ in scenedetect.detect(file.name, detector)[1:]]


def detect(frames, head, **coding):
    """The frames at which each detector sees a cut, and at which fakesift sees a repeat."""
    video = encoded(frames, CRF, **coding)
    (extracted,) = Pipeline([Slices.current], cache=False).run([Job(video)])
    timeline = extracted.tables[Kind.TIMELINE]
    findings = list(continuity_findings(timeline, head))
    signals = split_rows(np.concatenate(timeline.sequences["slices"]))[1]
    peaks = candidates(signals)
    return {
        "fakesift": [one.frame for one in findings if one.technique == FRAME_CUT],
        "the paper's SVM": peaks[svm_margins(signals, peaks, head.svm) > 0].tolist(),
        "PySceneDetect": shot_changes(video, scenedetect.AdaptiveDetector(min_scene_len=5)),
        "repeats": [one.frame for one in findings if one.technique == FRAME_DUPLICATION],
    }


def tally(found, truth):
    hits = sum(any(abs(frame - cut) <= TOLERANCE for frame in found) for cut in truth)
    return Counter(hits=hits, cuts=len(truth), found=len(found))


def measure(seed, path, head):
    counts, chance = defaultdict(Counter), np.random.default_rng(seed)
    if len(frames := clip_of(path, 390, 640 * 360)) > 3 * MARGIN:
        frames = frames[: min(shot_changes(encoded(frames, 18), scenedetect.ContentDetector()), default=None)]
    if len(frames) <= 3 * MARGIN:
        return counts
    moved = [np.median(cv2.absdiff(one, other)) for one, other in zip(frames[::10], frames[10::10], strict=False)]
    camera = "moving" if np.median(moved) > 2 else "still"
    counts["clips", camera]["clips"] += 1

    for start in range(0, len(frames) - 129, 130):
        at, fragment = chance.integers(MARGIN, 100 - MARGIN), frames[start : start + 130]
        for is_cut, shown in ((False, fragment[:100]), (True, fragment[:at] + fragment[at + 30 :])):
            found = detect(shown, head)
            for name in DETECTORS:
                counts["paper", name] += Counter(fragments=1, right=int(bool(found[name]) == is_cut))

    frames = frames[:300]
    for gap in (gap for gap in GAPS if len(frames) > gap + 2 * MARGIN):
        shown, truth = [], []
        for piece in np.array_split(np.arange(len(frames)), max(1, len(frames) // (gap + 90))):
            at = int(chance.integers(MARGIN, len(piece) - gap - MARGIN))
            truth.append(len(shown) + at)
            shown += [frames[number] for number in np.delete(piece, np.s_[at : at + gap])]
        found = detect(shown, head)
        for name in DETECTORS:
            counts[gap, camera, name] += tally(found[name], truth)

    at = len(frames) // 2
    counts["repeat", camera] += tally(detect(frames[:at] + frames[at - 15 :], head)["repeats"], [at])
    frames = frames[:150]
    innocent = {
        "Unchanged": (frames, {}),
        "A keyframe every 12 frames": (frames, {"keyframe_every": 12}),
        "Flashes and exposure steps": (relit(frames, chance), {}),
        "24 to 30 frames a second": (converted(frames, 0.8), {}),
        "30 to 24 frames a second": (converted(frames, 1.25), {}),
    }
    for change, (shown, coding) in innocent.items():
        found = detect(shown, head, **coding)
        counts["innocent", change] += Counter({name: len(one) for name, one in found.items()} | {"frames": len(shown)})
        counts["innocent", change] += Counter(clips=1, accused=int(bool(found["fakesift"] + found["repeats"])))
    return counts


def f1(counts):
    return f"{2 * counts['hits'] / max(1, counts['cuts'] + counts['found']):.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    logging.getLogger("pyscenedetect").setLevel(logging.ERROR)
    paths, counts = real_videos(arguments.sheet), defaultdict(Counter)
    work = partial(measure, head=load_bundle(arguments.model).classifier.cuts)
    with ThreadPoolExecutor(2) as pool:
        for own in pool.map(work, range(len(paths)), paths):
            for key, one in own.items():
                counts[key] += one

    cameras = ("still", "moving")
    print(*(f"{counts['clips', camera]['clips']} clips from a {camera} camera." for camera in cameras))
    for name in DETECTORS:
        paper = counts["paper", name]
        long_gaps = sum((counts[gap, camera, name] for gap in GAPS if gap >= 10 for camera in cameras), Counter())
        print(
            f"{name}: accuracy {paper['right'] / paper['fragments']:.3f} on {paper['fragments']} fragments; "
            f"F1 {f1(long_gaps)} for gaps of 10 and more {dict(long_gaps)}"
        )
    print("\n| Gap |", *(f"{camera}: {name} |" for camera in cameras for name in DETECTORS))
    for gap in GAPS:
        print(f"| {gap} |", *(f"{f1(counts[gap, camera, name])} |" for camera in cameras for name in DETECTORS))
    print("\nRepeats of 15 frames:", *(f"{camera} {dict(counts['repeat', camera])}" for camera in cameras))
    print("\nFindings where nothing was cut:")
    for key, one in counts.items():
        if key[0] == "innocent":
            print(f"  {key[1]}: {dict(one)}")


if __name__ == "__main__":
    main()
