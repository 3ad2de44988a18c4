"""How often drift is reported between windows of the same traffic, and how often a new generator is caught.

python benchmarks/drift.py CORPUS/index.csv --keep world.pickle
"""

import argparse
from pathlib import Path

import numpy as np

from fakesift.domain.classes import Label, Modality
from fakesift.learning.drift import Drift, find_drift
from fakesift.models.sketch import Case
from traffic import NEW, World, shuffled, world_of

WINDOW, NEW_SHARE, OLD_FAKE_SHARE = 500, 0.1, 0.02


def compare(world: World, modality: Modality, seed: int, arriving: list[Case]) -> tuple[Drift, list[bool]]:
    """With, for each new item, whether it is of the arriving generator. Short traffic makes smaller windows."""
    chance = np.random.default_rng(seed)
    reals, fakes = (
        [case for case in shuffled(world.traffic(fake), chance) if case.sketch.modality is modality]
        for fake in (False, True)
    )
    dev = (case for cases in world.dev.values() for case in cases if case.label is Label.REAL)
    reals += [case for case in dev if case.sketch.modality is modality]
    traffic = shuffled(reals + fakes[: int(OLD_FAKE_SHARE * len(reals))], chance)
    size = min(WINDOW, len(traffic) // 2)
    arriving = shuffled(arriving, chance)[: round(NEW_SHARE * size)]
    new = [*arriving, *traffic[size : 2 * size - len(arriving)]]
    (found,) = find_drift(world.memory, *([case.sketch for case in one] for one in (traffic[:size], new)), seed)
    return found, [row < len(arriving) for row in range(size)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--keep", type=Path, required=True)
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--trials", type=int, default=10)
    given = parser.parse_args()
    world = world_of(given.sheet, given.keep)
    for collection, modality in NEW.items():
        fakes = [case for case in world.unseen[collection] if case.label is not Label.REAL]
        trials = [compare(world, modality, seed, fakes) for seed in range(given.trials)]
        purity = [np.mean([is_new[row] for row in one.clusters[0].members]) for one, is_new in trials if one.clusters]
        print(
            f"{collection}: caught {sum(bool(one.drifted) for one, _ in trials)} of {given.trials} times in windows of "
            f"{len(trials[0][1])}; classifier's AUC {np.mean([one.auc for one, _ in trials]):.2f}; "
            f"{len(purity)} had a cluster, whose new items were {np.mean(purity or np.nan):.0%} the generator's"
        )
    for modality in Modality:
        alarms = sum(bool(compare(world, modality, seed, [])[0].drifted) for seed in range(given.pairs))
        print(f"{modality}: {alarms} false alarms in {given.pairs} pairs")


if __name__ == "__main__":
    main()
