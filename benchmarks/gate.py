"""What the gate says of a real gain, of flipped labels and of ten labels.

python benchmarks/gate.py CORPUS/index.csv --keep world.pickle
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from fakesift.domain.classes import Label
from fakesift.learning.adapt import adapt
from fakesift.learning.gate import put_forward
from fakesift.learning.selection import select
from fakesift.models.sketch import Case
from fakesift.models.thresholds import Budget
from traffic import NEW, shuffled, world_of

TAUGHT, HELD_OUT = 150, 100


def flipped(cases: list[Case]) -> list[Case]:
    return [replace(case, label=Label.AI_GENERATED if case.label is Label.REAL else Label.REAL) for case in cases]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--keep", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--reasons", action="store_true")
    given = parser.parse_args()
    base = (world := world_of(given.sheet, given.keep)).memory
    for collection in NEW:
        outcomes: dict[str, Counter[str]] = {}
        for seed in range(given.seeds):
            pool, test = world.arrival(collection, seed)
            taught = [pool[pick.index] for pick in select(base, [case.sketch for case in pool], TAUGHT)]
            held_out = shuffled(test, np.random.default_rng(seed))[:HELD_OUT]
            for name, (lessons, trial) in {
                "true labels": (taught, held_out),
                "training's flipped": (flipped(taught), held_out),
                "all flipped": (flipped(taught), flipped(held_out)),
                "ten labels": (taught[:7], held_out[:3]),
            }.items():
                _, ruling = put_forward(base, adapt(base, lessons), trial, Budget())
                outcomes.setdefault(name, Counter())[str(ruling.outcome)] += 1
                if given.reasons:
                    print(collection, name, *ruling.reasons)
        print(f"{collection}:", "; ".join(f"{name} {dict(counts)}" for name, counts in outcomes.items()))


if __name__ == "__main__":
    main()
