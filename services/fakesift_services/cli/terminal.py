"""Text and progress for a person at a terminal."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from tqdm import tqdm

if TYPE_CHECKING:
    from fakesift.domain.classes import Modality
    from fakesift.learning.dataset import LeftOut
    from fakesift.learning.head_figures import HeadFigure
    from fakesift.learning.metrics import Breakdown
    from fakesift.models.thresholds import Thresholds

Item = TypeVar("Item")
_EXAMPLES = 5


def printable(text: str) -> str:
    """A file's name may hold line breaks, or codes that a terminal would obey."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def progress(items: Iterable[Item], total: int) -> Iterable[Item]:
    """A bar on standard error, if that is a terminal and the work lasts."""
    return tqdm(items, total=total, delay=1, leave=False, disable=None, smoothing=0.05)


def say(line: str) -> None:
    """Print a result without tearing the bar."""
    if sys.stdout.isatty():
        tqdm.write(line)
    else:
        print(line)


def note(line: str) -> None:
    print(printable(line), file=sys.stderr)


def note_left_out(left_out: Sequence["LeftOut"]) -> None:
    paths = defaultdict(list)
    for one in left_out:
        paths[one.reason].append(one.path)
    for reason, named in paths.items():
        note(f"Left out {len(named)}: {reason}")
        for path in named[:_EXAMPLES]:
            note(f"  {path}")
        if len(named) > _EXAMPLES:
            note(f"  and {len(named) - _EXAMPLES} more")


def print_breakdown(breakdown: "Breakdown") -> None:
    overall = breakdown.overall
    print(f"{overall.reals} real and {overall.fakes} fake files; 95% intervals in brackets")
    for name, estimate in overall.by_title().items():
        print(f"  {name:18} {estimate or '-'}")
    for heading, parts in (
        ("Modality", breakdown.by_modality),
        ("Class", breakdown.by_class),
        ("Collection", breakdown.by_collection),
    ):
        width = max(len(printable(name)) for name in (heading, *parts))
        if parts:
            print(f"\n{heading:{width}}  Real  Fake  {'AUC':19}  {'Recall':19}  Reals flagged")
        for name, part in parts.items():
            cells = "  ".join(f"{estimate or '-'!s:19}" for estimate in (part.auc, part.recall, part.reals_flagged))
            print(f"{printable(name):{width}} {part.reals:5} {part.fakes:5}  {cells}".rstrip())


def print_thresholds(thresholds: Mapping["Modality", "Thresholds"]) -> None:
    for modality, own in thresholds.items():
        print(f"For {modality}, scores above {own.review:.3f} go to review, and above {own.flag:.3f} are flagged.")


def print_heads(heads: Sequence["HeadFigure"]) -> None:
    if heads:
        print(f"\n{'Analysis':22}  {'Head':14}  Real  Fake  AUC")
    for one in heads:
        print(f"{one.analysis:22}  {one.head:14} {one.reals:5} {one.fakes:5}  {one.auc}")
