"""Whether a short fake is found in a long real file, and whether length or a crowd raises false alarms.

    python benchmarks/long_files.py LABELS

Uses the rows that `fakesift evaluate` would. Parts are extracted once and then laid end to end, so many long files
cost little. A long file is made of one group's files, or of one collection's, which is the harder case. Few groups
last five minutes, so parts repeat, and the number of different ones is printed.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from random import Random

import numpy as np

from fakesift import Label, Modality, Report
from fakesift.features.jobs import Extracted, Job
from fakesift.features.pipeline import Pipeline
from fakesift.features.table import FeatureTable
from fakesift.learning.labels import evaluation_files
from fakesift.media.parts import Facts, Kind, Place
from fakesift.media.sampling import LONGEST_INTERVAL_S
from fakesift.media.speech import WINDOW_S
from fakesift.models.bundle import Bundle, load_bundle
from fakesift.models.reporting import report_with_verdicts

LONG_S, FAKE_S, CROWD = 300, 10, 12
SUBJECTS = {
    "Voice": (Modality.AUDIO, Kind.SPEECH, WINDOW_S),
    "Face in video": (Modality.VIDEO, Kind.FACE, LONGEST_INTERVAL_S),
    "Scene in video": (Modality.VIDEO, Kind.SCENE, 2 * LONGEST_INTERVAL_S),
}


def judge(bundle: Bundle, modality: Modality, kind: Kind, parts: list[FeatureTable], step_s: float | None) -> Report:
    """Of the parts one after another or, with no step, side by side in one picture."""
    places = [Place(0, at * step_s, (at + 1) * step_s) if step_s else Place(at) for at in range(len(parts))]
    table = replace(FeatureTable.joined(parts), places=places)
    return report_with_verdicts(Extracted(0, facts=Facts(modality), tables={kind: table}), None, bundle)[0]


def flagged(reports: list[Report]) -> str:
    return f"{sum(report.decision == 'flag' for report in reports)} of {len(reports)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    files, bundle, chance = evaluation_files(arguments.labels), load_bundle(arguments.model), Random(0)
    results = sorted(Pipeline(bundle.extractors).run([Job(file.path) for file in files]), key=lambda one: one.index)

    def parts_by_file(modality: Modality, kind: Kind, real: bool) -> dict[int, list[FeatureTable]]:
        return {
            one.index: [table.take(np.array([row])) for row in range(len(table))]
            for one in results
            if one.facts and one.facts.modality is modality and (table := one.tables.get(kind))
            if (files[one.index].label is Label.REAL) == real
        }

    for subject, (modality, kind, step_s) in SUBJECTS.items():
        reals, count = parts_by_file(modality, kind, real=True), round(LONG_S / step_s)
        short = [judge(bundle, modality, kind, parts[: int(FAKE_S // step_s)], step_s) for parts in reals.values()]
        fakes = [parts[: int(FAKE_S // step_s)] for parts in parts_by_file(modality, kind, real=False).values()]
        fakes = [parts for parts in fakes if len(parts) == FAKE_S // step_s]
        fakes = [parts for parts in fakes if judge(bundle, modality, kind, parts, step_s).decision == "flag"]
        print(f"{subject}: short real files flagged {flagged(short)}")
        for column in ("group", "collection"):
            sources = defaultdict(list)
            for number, parts in reals.items():
                sources[getattr(files[number], column)] += parts
            long = [list(islice(cycle(parts), count)) for parts in sources.values() if len(parts) >= 6]
            reports, placed = [], 0
            for fake in fakes if long else ():
                host, at = chance.choice(long), chance.randrange(count)
                reports.append(report := judge(bundle, modality, kind, host[:at] + fake + host[at:], step_s))
                middle_s = (at + len(fake) / 2) * step_s
                placed += any(
                    one.start_s <= middle_s <= one.end_s < one.start_s + 2 * FAKE_S for one in report.findings
                )
            different = np.median([len(set(map(id, parts))) for parts in long] or [0])
            print(
                f"  five minutes of one {column}, typically {different:.0f} different parts: real files flagged "
                f"{flagged([judge(bundle, modality, kind, parts, step_s) for parts in long])}; "
                f"with a fake passage {flagged(reports)}, and {placed} placed by a finding"
            )

    faces = [face for parts in parts_by_file(Modality.IMAGE, Kind.FACE, real=True).values() for face in parts]
    portraits, crowds = [[face] for face in faces], [chance.sample(faces, CROWD) for _ in range(200)]
    for name, pictures in (("Portraits", portraits), (f"Crowds of {CROWD} from unrelated pictures", crowds)):
        print(f"{name} flagged {flagged([judge(bundle, Modality.IMAGE, Kind.FACE, one, None) for one in pictures])}")


if __name__ == "__main__":
    main()
