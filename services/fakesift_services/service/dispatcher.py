"""Taking jobs from the database to the workers, and their results back."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial
from weakref import WeakValueDictionary

from fakesift.domain.classes import Modality
from fakesift.domain.errors import FakesiftError, StoreError, WeightsError
from fakesift.store import queue
from fakesift.store.database import Database
from fakesift.store.erasure import keep_derived
from fakesift.store.files import FileStore, features_of
from fakesift.store.schema import Scan
from fakesift_services.service import metrics
from fakesift_services.service.lanes import Lane
from fakesift_services.service.logs import log
from fakesift_services.service.loops import PAUSE_S, AsyncDatabase, forever, through_outages
from fakesift_services.service.orders import Misrouted, Order, Scanned

POLL_S = 1  # For what other processes on the same database have queued or finished
_RENEW_S = queue.LEASE.total_seconds() / 5


class Dispatcher:
    def __init__(self, database: Database, files: FileStore, lanes: list[Lane]) -> None:
        self._database, self._rows, self._files = database, AsyncDatabase(database), files
        self.lanes = {lane.modality: lane for lane in lanes}
        self.down: set[Modality] = set()
        self._news = {modality: asyncio.Event() for modality in self.lanes}
        self._running: dict[Modality, set[asyncio.Task[None]]] = {modality: set() for modality in self.lanes}
        self._gates = {lane.sharing: asyncio.Lock() for lane in lanes}
        self._claims: set[Scan] = set()
        self._endings: WeakValueDictionary[int, asyncio.Event] = WeakValueDictionary()

    def wake(self, modality: Modality) -> None:
        self._news[modality].set()

    def ending(self, scan_number: int) -> asyncio.Event:
        """Set when this process next lets go of that scan."""
        return self._endings.setdefault(scan_number, asyncio.Event())

    async def run(self) -> None:
        """Until it is cancelled, when it hands back what it holds."""
        try:
            feeders = (forever(partial(self._feed, lane)) for lane in self.lanes.values())
            await asyncio.gather(*feeders, forever(self._renew, _RENEW_S))
        finally:
            claims = list(self._claims)
            for task in set().union(*self._running.values()):
                task.cancel()
            with suppress(StoreError):  # Then the leases run out.
                for claimed in claims:
                    await self._rows.write(queue.release, claimed)

    async def _renew(self) -> None:
        await self._rows.write(queue.renew, list(self._claims))

    async def _feed(self, lane: Lane) -> None:
        running, news = self._running[lane.modality], self._news[lane.modality]
        if len(running) >= lane.slots:
            await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            return
        await self._until_up(lane)
        news.clear()
        if not (
            await self._rows.read(queue.next_waiting, lane.modality)
            and (claimed := await self._rows.write(queue.claim, lane.modality))
        ):
            with suppress(TimeoutError):
                await asyncio.wait_for(news.wait(), POLL_S)
            return
        self._claims.add(claimed)
        # Any of the files in a replica may have killed it, so from then on each goes alone.
        async with self._gates[lane.sharing]:
            if claimed.crashes and (others := set().union(*(self._running[one] for one in lane.sharing))):
                await asyncio.wait(others)
            await self._until_up(lane)
            running.add(task := asyncio.create_task(self._work(lane, claimed)))
            task.add_done_callback(running.discard)
            if claimed.crashes:
                await asyncio.wait([task])

    async def _until_up(self, lane: Lane) -> None:
        """So that a broken worker does not use up the tries of every file in the queue."""
        while lane.modality in self.down:
            try:
                await lane.check()
            except FakesiftError as error:
                log("worker unavailable", logging.WARNING, modality=lane.modality, cause=str(error))
                await asyncio.sleep(PAUSE_S)
            else:
                self.down.discard(lane.modality)

    async def _work(self, lane: Lane, claimed: Scan) -> None:
        try:
            await self._scan(lane, claimed)
        except Exception as error:  # The lease runs out, and that counts as an attempt.
            log("result not recorded", logging.ERROR, error, scan=claimed.number)
        finally:
            self._claims.discard(claimed)
            self._endings.pop(claimed.number, asyncio.Event()).set()

    async def _scan(self, lane: Lane, claimed: Scan) -> None:
        started = time.monotonic()
        try:
            result = await lane.scan(Order.of(claimed))
        except (StoreError, WeightsError) as error:
            log("scan put off", logging.WARNING, scan=claimed.number, cause=str(error))
            await asyncio.sleep(PAUSE_S)
            await through_outages(partial(self._rows.write, queue.release, claimed))
            return
        except (FakesiftError, RuntimeError) as error:
            self.down.add(lane.modality)
            metrics.CRASHES.labels(lane.modality).inc()
            log("scan crashed", logging.WARNING, error, scan=claimed.number, modality=lane.modality)
            await through_outages(partial(self._rows.write, queue.count_crash, claimed, str(error)))
            return
        if isinstance(result, Misrouted):
            await through_outages(partial(self._rows.write, queue.release, claimed, result.modality))
            self.wake(result.modality)
            return
        seconds, decision = round(time.monotonic() - started, 3), result.report["decision"]
        await through_outages(partial(asyncio.to_thread, self._record, claimed, result))
        metrics.SCANS.labels(lane.modality, decision).inc()
        metrics.SCAN_SECONDS.labels(lane.modality).observe(seconds)
        log("scanned", scan=claimed.number, modality=lane.modality, decision=decision, seconds=seconds)

    def _record(self, claimed: Scan, result: Scanned) -> None:
        if result.features:
            name = features_of(claimed.content_id, claimed.root)
            keep_derived(self._database, self._files, claimed.content_id, name, result.features)
        with self._database.writing() as session:
            queue.finish(session, claimed, result.report, result.perceptual_hash, result.sketch)
