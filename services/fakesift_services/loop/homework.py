"""All that one round needs from the database, so that the worker which does it needs none."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from fakesift.domain.service import Split
from fakesift.learning.adapt import MOST_WEIGHT_A_GROUP
from fakesift.models.sketch import Case, Sketch
from fakesift.models.thresholds import Budget
from fakesift.store import registry
from fakesift.store.labels import Labelled, labelled_contents
from fakesift.store.policy import policy_of
from fakesift.store.samples import Stage, specimens, split_of
from fakesift.store.schema import Round, Sample

MOST_LABELS = 20_000
_MOST_UNLABELLED = 3000


@dataclass(frozen=True)
class Homework:
    """`splits` is None if only the budget is to change."""

    root: str
    live: str
    budget: Budget
    splits: dict[Split, list[Labelled]] | None = None
    unlabelled: Sequence[bytes] = ()
    triplet: bool = False


def set_homework(session: Session, round_: Round) -> Homework:
    assert round_.parent
    live, policy = registry.find_model(session, round_.parent), policy_of(session)
    if round_.budget:
        return Homework(live.root, live.version, Budget(**round_.budget))
    splits: dict[Split, list[Labelled]] = {split: [] for split in Split}
    for one in labelled_contents(session, live.root, MOST_LABELS):
        splits[split_of(one.group)].append(one)
    # Only audits stand for the traffic, on which thresholds must hold.
    splits[Split.CALIBRATION] = [one for one in splits[Split.CALIBRATION] if one.audit_chance]
    splits[Split.GATE] = _capped(splits[Split.GATE])
    pool = (
        specimens(session, live.root, Sample.stage == Stage.POOL, most=_MOST_UNLABELLED) if policy.weak_labels else []
    )
    unlabelled = [one.sketch for one in pool if split_of(one.group) is Split.TRAINING]
    return Homework(live.root, live.version, Budget(**live.summary["budget"]), splits, unlabelled, policy.triplet)


def training_cases(labelled: Sequence[Labelled]) -> list[Case]:
    """Those of the training split. All that one uploader sent are one group, whose weight is capped."""
    own = (one for one in labelled if split_of(one.group) is Split.TRAINING)
    return [Case(Sketch.from_bytes(one.sketch), one.label, one.uploader or one.group) for one in own]


def _capped(labelled: list[Labelled]) -> list[Labelled]:
    """The latest few of each uploader, so that none decides the gate alone."""
    seen, kept = Counter[str | None](), []
    for one in reversed(labelled):
        seen[one.uploader] += 1
        if one.uploader is None or seen[one.uploader] <= MOST_WEIGHT_A_GROUP:
            kept.append(one)
    return kept
