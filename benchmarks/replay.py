"""How much each way of choosing labels teaches about a collection that the base model has not seen.

python benchmarks/replay.py CORPUS/index.csv --keep world.pickle [--plot replay.png]

The queue is answered from the known labels, 25 at a time, with a retraining after each.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from fakesift.domain.classes import Label, Strategy
from fakesift.learning.adapt import adapt
from fakesift.learning.selection import select
from fakesift.models.memory import Memory
from fakesift.models.sketch import Case
from fakesift.models.thresholds import Budget, Thresholds
from traffic import NEW, World, world_of

STEPS = (25, 50, 75, 100, 200, 400)
SHOWN = (25, 50, 100, 200, 400)


def auc(memory: Memory, cases: Sequence[Case]) -> float:
    log_odds = memory.log_odds([case.sketch for case in cases])
    return float(roc_auc_score([case.label is not Label.REAL for case in cases], log_odds))


def flagged(memory: Memory, cases: Sequence[Case]) -> float:
    reals = [case.sketch for case in cases if case.label is Label.REAL]
    limits = [Thresholds.at(memory.tails[one.modality], Budget()).flag for one in reals]
    return float(np.mean(expit(memory.log_odds(reals)) > limits))


def rounds(base: Memory, pool: list[Case], strategy: Strategy, steps: Sequence[int], seed: int) -> Iterator[list[Case]]:
    """The labelled cases after each step."""
    sketches, taught = [case.sketch for case in pool], []
    feedback = strategy in (Strategy.MIXED, Strategy.MARGIN)
    ranked = [] if feedback else select(base, sketches, steps[-1], strategy=strategy, seed=seed)
    for step in steps:
        if feedback:
            memory = adapt(base, taught).memory if taught else base
            ranked += select(memory, sketches, step - len(taught), strategy=strategy, seed=seed)
        yield (taught := [pool[pick.index] for pick in ranked[:step]])


def run(world: World, collection: str, seed: int, strategies: Sequence[Strategy]) -> dict[tuple[str, int | str], float]:
    base, (pool, test) = world.memory, world.arrival(collection, seed)
    found: dict[tuple[str, int | str], float] = {("base", 0): auc(base, test)}
    for strategy in strategies:
        for step, taught in zip(STEPS, rounds(base, pool, strategy, STEPS, seed), strict=True):
            if step in SHOWN:
                found[strategy, step] = auc(memory := adapt(base, taught).memory, test)
            if (strategy, step) != (Strategy.MIXED, 100):
                continue
            for task, cases in world.dev.items():
                found["change", task] = auc(memory, cases) - auc(base, cases)
            dev = [case for cases in world.dev.values() for case in cases]
            found["change", "reals flagged"] = flagged(memory, dev) - flagged(base, dev)
            others = [case.sketch for case in pool if not any(case is one for one in taught)]
            found["with triplet", step] = auc(adapt(base, taught, triplet=True).memory, test)
            found["with weak labels", step] = auc(adapt(base, taught, unlabelled=others).memory, test)
    (taught,) = rounds(base, pool, Strategy.MIXED, [100], seed)
    return found | {("mixed, chosen at once", 100): auc(adapt(base, taught).memory, test)}


def plot(means: dict[tuple[str, int | str], list[float]], strategies: Sequence[Strategy], path: Path) -> None:
    figure = Figure(figsize=(12, 6), layout="constrained")
    for column, (axes, name) in enumerate(zip(figure.subplots(2, 3).flat, NEW, strict=True)):
        for strategy in strategies:
            values = [means["base", 0][column], *(means[strategy, step][column] for step in SHOWN)]
            axes.plot([0, *SHOWN], values, ".-", label=strategy, linewidth=3 if strategy is Strategy.MIXED else 1)
        axes.set(title=f"{name} ({NEW[name]})", xlabel="Labels", ylabel="AUC on the new collection")
    figure.axes[0].legend()
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--keep", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--strategies", type=Strategy, nargs="+", default=list(Strategy))
    parser.add_argument("--plot", type=Path)
    given = parser.parse_args()
    world, means = world_of(given.sheet, given.keep), defaultdict(list)
    for collection in NEW:
        runs = Parallel(-1, "multiprocessing")(
            delayed(run)(world, collection, seed, given.strategies) for seed in range(given.seeds)
        )
        for key in runs[0]:
            means[key].append(float(np.mean([one[key] for one in runs])))
    print("| Strategy | Labels |", " | ".join(NEW), "| Mean |")
    for (name, step), values in means.items():
        print(f"| {name} | {step} |", " | ".join(f"{one:.3f}" for one in (*values, np.mean(values))), "|")
    if given.plot:
        plot(means, given.strategies, given.plot)


if __name__ == "__main__":
    main()
