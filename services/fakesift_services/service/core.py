"""The parts of a running service, as the API's routes use them."""

import asyncio
import io
import threading
from contextlib import suppress
from zipfile import ZipFile

from fakesift.domain.classes import Modality
from fakesift.domain.errors import NotFoundError
from fakesift.domain.service import PENDING, Status
from fakesift.features.cache import forget_cached
from fakesift.store import erasure
from fakesift.store.files import evidence_of
from fakesift.store.intake import Intake
from fakesift.store.items import find_job
from fakesift.store.schema import Item, Key, Scan
from fakesift_services.loop.steward import Steward
from fakesift_services.service.courier import Courier
from fakesift_services.service.dispatcher import POLL_S, Dispatcher
from fakesift_services.service.lanes import Lane
from fakesift_services.service.loops import AsyncDatabase, forever
from fakesift_services.service.orders import Order

_TIDY_EVERY_S = 10


class Service:
    def __init__(self, intake: Intake, lanes: list[Lane], max_upload_bytes: int, finds_cuts: bool) -> None:
        self.intake, self.database, self.files = intake, intake.database, intake.files
        self.max_upload_bytes, self.finds_cuts = max_upload_bytes, finds_cuts
        self.rows = AsyncDatabase(self.database)
        self.dispatcher = Dispatcher(self.database, self.files, lanes)
        self.steward = Steward(self.database, self.files)
        self.stopping = False
        self._easels = {lane.modality: asyncio.Lock() for lane in lanes}
        self._purging = threading.Lock()

    async def run(self) -> None:
        """The background work, until it is cancelled."""
        async with asyncio.TaskGroup() as group:
            group.create_task(self.dispatcher.run())
            group.create_task(self.steward.run())
            group.create_task(Courier(self.database).run())
            group.create_task(forever(self._tidy, _TIDY_EVERY_S))

    async def after_a_while(self, item: Item, key: Key) -> Item:
        """The item again, as soon as its scan has ended or else in a moment."""
        ending = self.dispatcher.ending(item.scan.number)
        if (item := await self.rows.read(find_job, key, item.id)).scan.status not in PENDING:
            return item
        with suppress(TimeoutError):
            await asyncio.wait_for(ending.wait(), POLL_S)
        return await self.rows.read(find_job, key, item.id)

    async def evidence(self, scan: Scan) -> ZipFile:
        """Drawn when it is first asked for, since most is never looked at."""
        if scan.status != Status.DONE or not (scan.report and scan.report["findings"]):
            return ZipFile(io.BytesIO(), "a")
        name, modality = evidence_of(scan.content_id, scan.model, scan.profile), Modality(scan.modality)
        with suppress(NotFoundError):
            return ZipFile(io.BytesIO(await asyncio.to_thread(self.files.read, name)))
        async with self._easels[modality]:
            drawn = await self.dispatcher.lanes[modality].draw(Order.of(scan))
        await asyncio.to_thread(erasure.keep_derived, self.database, self.files, scan.content_id, name, drawn)
        return ZipFile(io.BytesIO(drawn))

    def purge(self) -> None:
        """Remove what erasure left to do. What fails now is done in a later round."""
        with self._purging:
            while erasure.run_purges(self.database, self.files, forget_cached):
                pass
            self.database.scrub()

    async def _tidy(self) -> None:
        while await self.rows.write(erasure.expire):
            pass
        await asyncio.to_thread(self.purge)
