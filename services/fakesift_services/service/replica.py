"""The class that Ray Serve deploys."""

import asyncio
import os
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ray import serve
from ray.serve._private import replica as ray_replica

from fakesift.domain.classes import Modality
from fakesift.domain.errors import FakesiftError
from fakesift.features.heap import give_back_memory
from fakesift.features.nursery import start_nursery
from fakesift_services.ray_shares import hide_gpus_not_granted
from fakesift_services.service.orders import NICENESS, Brief, Misrouted, Order, Scanned

if TYPE_CHECKING:
    from fakesift_services.service.examiner import Examiner

# The workers have a limit of their own. This one is for what the replica itself reads: headers and credentials.
LONGEST_SCAN_S = {Modality.IMAGE: 600, Modality.AUDIO: 2 * 3600, Modality.VIDEO: 12 * 3600}


class Replica:
    """Its methods return fakesift's own errors, since Ray would wrap them in types of its own if they were raised."""

    def __init__(self, brief: Brief) -> None:
        # Once this returns, Serve would open a gRPC port on all interfaces and unpickle what arrives. We use none.
        ray_replica.add_port_to_grpc_server = lambda *_: 0  # type: ignore[attr-defined]
        warnings.filterwarnings("ignore", module="PIL")
        self._brief = brief
        hide_gpus_not_granted()
        start_nursery()
        self._scanners = {modality: ThreadPoolExecutor(brief.slots(modality)) for modality in brief.modalities}
        # Linux gives each thread its own priority.
        self._drawer = ThreadPoolExecutor(1, initializer=partial(os.nice, NICENESS[Modality.AUDIO]))
        self._previewers = ThreadPoolExecutor(len(brief.modalities))  # Not lowered, since a person is waiting
        # A batch of pictures takes about as long as one of them. One of streams would wait for its longest.
        if Modality.IMAGE in brief.modalities:
            self._scan_batch.set_max_batch_size(brief.cores)  # type: ignore[attr-defined]

        self._loading = threading.Lock()
        self._loaded: Examiner | None = None
        with suppress(FakesiftError):  # The first call tries again, and tells the caller.
            self._examiner()

    async def fault(self) -> FakesiftError | None:
        """What keeps the model from loading."""
        try:
            await asyncio.to_thread(self._examiner)
        except FakesiftError as error:
            return error
        return None

    async def scan(self, order: Order) -> Scanned | Misrouted | Exception:
        return await self._scan_batch(order)

    async def draw(self, order: Order) -> bytes | Exception:
        return await _made_on(self._drawer, lambda: self._examiner().draw(order))

    async def preview(self, order: Order, part: int | None) -> bytes | Exception:
        return await _made_on(self._previewers, lambda: self._examiner().preview(order, part))

    def _examiner(self) -> "Examiner":
        from fakesift_services.service.examiner import Examiner

        with self._loading:
            if not self._loaded:
                self._loaded = Examiner(self._brief)
                give_back_memory()
            return self._loaded

    @serve.batch(max_batch_size=1, batch_wait_timeout_s=0, max_concurrent_batches=8)
    async def _scan_batch(self, orders: list[Order]) -> list[Scanned | Misrouted | Exception]:
        scans = (self._scanners[order.modality].submit(self._scan, order) for order in orders)
        return await asyncio.gather(*map(asyncio.wrap_future, scans))

    def _scan(self, order: Order) -> Scanned | Misrouted | Exception:
        (watchdog := threading.Timer(LONGEST_SCAN_S[order.modality], os._exit, [1])).start()
        try:
            return self._examiner().scan(order)
        except FakesiftError as error:
            return error
        except Exception as error:  # Raising would fail the whole batch.
            return RuntimeError(repr(error)[:300])
        finally:
            watchdog.cancel()


async def _made_on(pool: ThreadPoolExecutor, make: Callable[[], bytes]) -> bytes | Exception:
    try:
        return await asyncio.wrap_future(pool.submit(make))
    except FakesiftError as error:
        return error
