"""Clips with frames cut out, repeated or inserted at known places, and with changes that only look like that."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator

from fakesift.learning.forge_region import log_uniform
from fakesift.media.frames import Pixels

_RATE_CHANGES = (1 / 6, 1 / 3, 0.5, 0.8, 5 / 6, 1.2, 1.25, 2)  # Frames of the source for each frame shown


@dataclass
class Edited:
    """`cuts` gives, for the first frame after each cut, how many frames were skipped: 0 where other footage joins."""

    frames: list[Pixels] = field(default_factory=list)
    cuts: dict[int, int] = field(default_factory=dict)
    repeats: list[range] = field(default_factory=list)


def edit_clip(frames: Sequence[Pixels], other: Sequence[Pixels], chance: Generator) -> Edited:
    """An edit every second or two. Some have their frame rate converted first."""
    if chance.random() < 0.3:
        frames = converted(frames, float(chance.choice(_RATE_CHANGES)))[: len(frames)]
    edited, at = Edited(), 0
    while at < len(frames):
        run = frames[at : (at := at + int(chance.integers(12, 45)))]
        edited.frames += run
        gap, draw = round(log_uniform(3, 60, chance)), chance.random()
        if at + 8 > len(frames):
            edited.frames += frames[at:]
            break
        if draw < 0.15:
            start = int(chance.integers(len(other)))
            edited.cuts[len(edited.frames)] = 0
            edited.frames += [cv2.resize(frame, run[0].shape[1::-1]) for frame in other[start : start + gap + 3]]  # type: ignore[misc]
            edited.cuts[len(edited.frames)] = 0
        elif draw < 0.25:
            edited.cuts[len(edited.frames)] = len(run)
            edited.repeats.append(range(len(edited.frames), len(edited.frames) + len(run)))
            edited.frames += run
        elif at + gap + 8 <= len(frames):
            edited.cuts[len(edited.frames)] = gap
            at += gap
    return edited


def converted(frames: Sequence[Pixels], step: float) -> list[Pixels]:
    """At another frame rate, by repeating or dropping frames."""
    return [frames[int(at)] for at in np.arange(0, len(frames) - 0.5, step)]


def relit(frames: Sequence[Pixels], chance: Generator) -> list[Pixels]:
    """With a flash, and a sudden or gradual change of exposure, every few seconds."""
    gains, glare = np.ones(len(frames)), np.zeros(len(frames))
    for _ in range(1 + len(frames) // 80):
        start, length = chance.integers(len(frames)), chance.integers(1, 4)
        glare[start : start + length] = chance.uniform(0.15, 1) * 0.5 ** np.arange(length)[: len(frames) - start]
        ramp = ((np.arange(len(frames)) - chance.integers(len(frames))) / chance.choice([1, 1, 4, 15])).clip(0, 1)
        gains = (gains * log_uniform(0.6, 1.6, chance) ** ramp).clip(0.5, 1.8)
    lit = zip(frames, gains * (1 + 1.5 * glare), 120 * glare, strict=True)
    return [np.asarray(cv2.convertScaleAbs(frame, None, gain, offset), np.uint8) for frame, gain, offset in lit]
