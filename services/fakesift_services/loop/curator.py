"""Filling the review queue, and watching for drift. The sums run on one thread, below the scans."""

import asyncio
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from sqlalchemy.orm import Session
from threadpoolctl import threadpool_limits

from fakesift.domain.classes import Modality
from fakesift.domain.service import Reason, Split
from fakesift.learning.adapt import adapt
from fakesift.learning.drift import find_drift
from fakesift.learning.selection import select
from fakesift.models.memory import Memory
from fakesift.models.sketch import Sketch
from fakesift.store import drift_checks, selections
from fakesift.store.database import Database
from fakesift.store.files import FileStore
from fakesift.store.labels import labelled_contents
from fakesift.store.policy import policy_of
from fakesift.store.queue import live_terms
from fakesift.store.samples import Specimen, Stage, first_items, labelled_or_waiting, specimens, split_of
from fakesift.store.schema import DriftCheck, Sample
from fakesift_services.loop.homework import training_cases
from fakesift_services.loop.summaries import memory_of

Result = TypeVar("Result")
BATCH = 30  # Small, so that the choice follows the traffic and the labels through the day
_RISK_SHARE = 0.6
_POOL, _KNOWN = 1000, 500
_MOST_SENT_BY_DRIFT = 100
_NICENESS = 5


class Curator:
    def __init__(self, database: Database, files: FileStore) -> None:
        self._database, self._files = database, files
        self._thread = ThreadPoolExecutor(1, initializer=_yield_to_scans)

    async def run(self, work: Callable[..., Result], *arguments: object) -> Result:
        return await asyncio.wrap_future(self._thread.submit(work, *arguments))

    def memory(self, session: Session) -> Memory:
        return memory_of(self._files, live_terms(session).model)

    def draw_audits(self) -> None:
        while True:
            with self._database.writing() as session:
                if not selections.draw_audits(session):
                    return

    def top_up(self, is_needed: Callable[[Session], bool]) -> None:
        """Add a batch of the riskiest items and the most informative ones. Either makes up for a lack of the other."""
        self.draw_audits()
        with self._database.writing() as session:
            if not is_needed(session):
                return
            risky = selections.riskiest(session, BATCH)
            added = selections.enqueue(session, risky[: round(_RISK_SHARE * BATCH)], Reason.RISK)
        with self._database.reading() as session:
            pool = specimens(session, live_terms(session).root, Sample.stage == Stage.POOL, most=_POOL)
            informative = _Chooser(session, self.memory(session)).most_informative(pool, BATCH - added)
        with self._database.writing() as session:
            added += selections.enqueue(session, informative, Reason.INFORMATIVE)
            selections.enqueue(session, selections.riskiest(session, BATCH - added), Reason.RISK)

    def check_drift(self, modality: Modality, forced: bool) -> DriftCheck | dict[str, Any] | None:
        """A forced check of too few items gives its findings unrecorded, so that they still count as new."""
        with self._database.reading() as session:
            if not forced and not drift_checks.is_due(session, modality):
                return None
        self.draw_audits()
        with self._database.reading() as session:
            windows = drift_checks.windows_of(session, modality)
            if not (compared := find_drift(self.memory(session), _sketches(windows.old), _sketches(windows.new))):
                return None
            findings = asdict(drift := compared[0])
            if not windows.new or (forced and drift.drifted is None):
                return findings
            clustered = [[windows.new[row] for row in cluster.members] for cluster in drift.clusters]
            items = first_items(session, [one.content_id for members in clustered for one in members])
            for cluster, members in zip(findings["clusters"], clustered, strict=True):
                cluster["members"] = [items[one.content_id].id for one in members if one.content_id in items]
            chosen = self._for_drift(session, clustered, windows.new) if drift.drifted else []
        with self._database.writing() as session:
            return drift_checks.record_check(session, modality, windows.new[-1].number, findings, chosen)

    def _for_drift(self, session: Session, clusters: list[list[Specimen]], window: list[Specimen]) -> list[str]:
        """Half from the novel clusters. The rest of the window gives the real files that they must be told from."""
        count = min(_MOST_SENT_BY_DRIFT, -(-policy_of(session).daily_capacity // 2))
        inside = {one.content_id: one for members in clusters for one in members}
        chooser = _Chooser(session, self.memory(session))
        chosen = chooser.most_informative(list(inside.values()), count // 2)
        outside = [one for one in window if one.content_id not in inside]
        return chosen + chooser.most_informative(outside, count - len(chosen))


@dataclass
class _Chooser:
    session: Session
    live: Memory

    def most_informative(self, pool: Sequence[Specimen], count: int) -> list[str]:
        """None of the calibration split, where only audits are of use."""
        pool = [one for one in pool if one.stage == Stage.POOL and split_of(one.group) is not Split.CALIBRATION]
        if not pool:
            return []
        return [pool[pick.index].content_id for pick in select(self._steered, _sketches(pool), count, self._known)]

    @cached_property
    def _known(self) -> list[Sketch]:
        return _sketches(labelled_or_waiting(self.session, live_terms(self.session).root, _KNOWN))

    @cached_property
    def _steered(self) -> Memory:
        """The latest labels steer the choice before any model that has learned from them is live."""
        latest = training_cases(labelled_contents(self.session, live_terms(self.session).root, _KNOWN))
        return replace(adapt(self.live, latest).memory, taught=()) if latest else self.live


def _sketches(found: Sequence[Specimen]) -> list[Sketch]:
    return [Sketch.from_bytes(one.sketch) for one in found]


def _yield_to_scans() -> None:
    os.nice(_NICENESS)
    threadpool_limits(1)
