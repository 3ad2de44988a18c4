"""Sketches with no media behind them: sources that are clouds of points, and a base that knows some of them."""

from itertools import count

import numpy as np
from scipy.special import expit

from fakesift import Label, Modality
from fakesift.learning.calibrate import fit_tail
from fakesift.learning.fit_memory import fit_memory
from fakesift.learning.metrics import Outcomes
from fakesift.media.parts import Kind
from fakesift.models.sketch import Case, Sketch, signature_of

LENGTH = 1024
REAL_SOURCES, KNOWN_GENERATOR, NEW_GENERATOR = range(6), 6, 7
_groups = count()


def case(source, chance):
    """The base scores the new generator as it does real files."""
    centre = np.random.default_rng(source).normal(size=LENGTH)
    log_odds = chance.normal(2.5 if source == KNOWN_GENERATOR else -1.5)
    signatures = {Kind.SCENE: signature_of(0.7 * centre + chance.normal(size=LENGTH))}
    sketch = Sketch(Modality.IMAGE, signatures, {"picture": log_odds}, numbers={"brightness": chance.random()})
    return Case(sketch, Label.REAL if source in REAL_SOURCES else Label.AI_GENERATED, f"group {next(_groups)}")


def traffic(seed, reals, known=0, new=0):
    chance = np.random.default_rng(seed)
    sources = [*chance.choice(REAL_SOURCES, reals), *[KNOWN_GENERATOR] * known, *[NEW_GENERATOR] * new]
    return [case(int(source), chance) for source in sources]


def sketches_of(cases):
    return [one.sketch for one in cases]


def base_memory():
    cases = traffic(1000, 500, 300)
    labels, scores = (
        np.array([str(one.label) for one in cases]),
        expit([one.sketch.log_odds["picture"] for one in cases]),
    )
    same = np.full(len(cases), "image")
    outcomes = Outcomes(labels, scores, same, np.arange(len(cases)), same, same)
    return fit_memory(sketches_of(cases), outcomes, {Modality.IMAGE: fit_tail(scores[:500], 500)})
