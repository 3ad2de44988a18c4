"""The loop's background work in a running service."""

import asyncio
from functools import partial

from sqlalchemy.orm import Session

from fakesift.domain.classes import Modality
from fakesift.domain.service import Reason
from fakesift.store import claims, rescans, rounds, selections
from fakesift.store.database import Database
from fakesift.store.files import FileStore
from fakesift.store.schema import Key
from fakesift_services.loop.curator import Curator
from fakesift_services.loop.retraining import on_ray, run_next_round
from fakesift_services.service.loops import AsyncDatabase, forever

_GLANCE_S, _LOOK_EVERY_S, _TEND_EVERY_S = 0.05, 1, 5
_FEW_ENTRIES = 10


class Steward:
    def __init__(self, database: Database, files: FileStore) -> None:
        self._rows, self._files, self.curator = AsyncDatabase(database), files, Curator(database, files)
        self._reviewers: asyncio.Queue[Key] = asyncio.Queue(1)

    async def run(self) -> None:
        await asyncio.gather(
            forever(self._retrain, _LOOK_EVERY_S),
            forever(partial(self._rows.write, rescans.continue_rescans), _LOOK_EVERY_S),
            forever(self._tend, _TEND_EVERY_S),
            forever(self._stock_up),
        )

    async def claim_for(self, key: Key) -> None:
        """The queue is filled only while someone works on it, so that it holds what matters now."""
        if await self._rows.read(_is_short, key, 1) and not await self._rows.read(claims.claim_of, key):
            filling = asyncio.ensure_future(self.curator.run(self.curator.top_up, partial(_is_short, key=key, least=1)))
            # The riskiest items are in long before the informative ones have been chosen.
            while not filling.done() and await self._rows.read(_is_short, key, 1):
                await asyncio.wait([filling], timeout=_GLANCE_S)
            if filling.done():
                filling.result()
        if await self._rows.write(claims.claim_next, key) and not self._reviewers.full():
            self._reviewers.put_nowait(key)

    async def _stock_up(self) -> None:
        """While the reviewer is busy, so that none waits for the choosing."""
        if await self._rows.read(is_short := partial(_is_short, key=await self._reviewers.get(), least=_FEW_ENTRIES)):
            await self.curator.run(self.curator.top_up, is_short)

    async def _retrain(self) -> None:
        await run_next_round(self._rows, self._files, partial(on_ray, self._files.url))

    async def _tend(self) -> None:
        await self.curator.run(self.curator.draw_audits)
        await self._rows.write(selections.retire_stale)
        await self._rows.write(rounds.request_due_round)
        for modality in Modality:
            await self.curator.run(self.curator.check_drift, modality, False)


def _is_short(session: Session, key: Key, least: int) -> bool:
    waiting = claims.count_by_reason(session, claims.available_to(key))
    return waiting.total() - waiting[Reason.AUDIT] < min(least, claims.room_today(session))
