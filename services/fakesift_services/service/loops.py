"""What the service's background work shares."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy.orm import Session

from fakesift.domain.errors import StoreError
from fakesift.store.database import Database
from fakesift_services.service.logs import log

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Step = Callable[Concatenate[Session, Arguments], Result]
PAUSE_S = 2


class AsyncDatabase:
    """Each call is one transaction, on a thread."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def read(self, step: Step[Arguments, Result], *given: Arguments.args, **named: Arguments.kwargs) -> Result:
        def run() -> Result:
            with self._database.reading() as session:
                return step(session, *given, **named)

        return await asyncio.to_thread(run)

    async def write(self, step: Step[Arguments, Result], *given: Arguments.args, **named: Arguments.kwargs) -> Result:
        def run() -> Result:
            with self._database.writing() as session:
                return step(session, *given, **named)

        return await asyncio.to_thread(run)


async def through_outages(work: Callable[[], Awaitable[Result]]) -> Result:
    while True:
        try:
            return await work()
        except StoreError as error:
            log("store unavailable", logging.WARNING, cause=str(error))
            await asyncio.sleep(PAUSE_S)


async def forever(work: Callable[[], Awaitable[object]], pause_s: float = 0) -> None:
    """No fault ends it, or accepted work would wait unnoticed."""
    while True:
        try:
            await through_outages(work)
        except Exception as error:
            log("background work failed", logging.ERROR, error)
            await asyncio.sleep(PAUSE_S)
        await asyncio.sleep(pause_s)
