"""The parts of a running service, as the API's routes use them."""

import asyncio
import io
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from zipfile import ZipFile

from fakesift.domain.classes import Modality
from fakesift.domain.errors import NotFoundError
from fakesift.domain.limits import PREVIEW_S
from fakesift.domain.service import PENDING, Status
from fakesift.features.cache import forget_cached
from fakesift.store import erasure
from fakesift.store.files import evidence_of, preview_of
from fakesift.store.intake import Intake
from fakesift.store.items import find_job
from fakesift.store.schema import Item, Key, Scan
from fakesift_services.loop.atlas import forget_maps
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
        self._easels = defaultdict[tuple[str, str], asyncio.Lock](asyncio.Lock)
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
        lane, name = (
            self.dispatcher.lanes[Modality(scan.modality)],
            evidence_of(scan.content_id, scan.model, scan.profile),
        )
        return ZipFile(io.BytesIO(await self._derived(scan, name, "evidence", partial(lane.draw, Order.of(scan)))))

    async def preview(self, scan: Scan, part: int | None) -> bytes:
        """A worker makes it, since decoders can crash. With no part, a still picture."""
        if scan.status != Status.DONE or not scan.report:
            raise NotFoundError("This item has no preview, since it has not been scanned or could not be read.")
        lane = self.dispatcher.lanes[modality := Modality(scan.modality)]
        if part and part * PREVIEW_S[modality] >= scan.report["duration_s"]:
            raise NotFoundError("This item is not that long.")
        name = preview_of(scan.content_id, part)
        return await self._derived(scan, name, "preview", partial(lane.preview, Order.of(scan), part))

    async def _derived(self, scan: Scan, name: str, kind: str, make: Callable[[], Awaitable[bytes]]) -> bytes:
        """From the store, or made now. One of each kind is made at a time in each lane."""
        with suppress(NotFoundError):
            return await asyncio.to_thread(self.files.read, name)
        async with self._easels[scan.modality, kind]:
            with suppress(NotFoundError):  # Another caller may have had it made meanwhile.
                return await asyncio.to_thread(self.files.read, name)
            made = await make()
            await asyncio.to_thread(erasure.keep_derived, self.database, self.files, scan.content_id, name, made)
        return made

    def purge(self) -> None:
        """Remove what erasure left to do. What fails now is done in a later round."""
        with self._purging:
            while erasure.run_purges(self.database, self.files, forget_cached):
                forget_maps()
            self.database.scrub()

    async def _tidy(self) -> None:
        while await self.rows.write(erasure.expire):
            pass
        await asyncio.to_thread(self.purge)
