"""`fakesift retrain`."""

import asyncio
from typing import TYPE_CHECKING, Annotated

import typer

from fakesift.domain.service import PENDING, Status, Trigger

if TYPE_CHECKING:
    from fakesift_services.loop_schemas import Round

_POLL_S = 0.5


def retrain(as_json: Annotated[bool, typer.Option("--json", help="Print the round as a JSON object.")] = False) -> None:
    """Retrain the service's model on its reviewers' labels, and promote the result if it passes the gate.

    It works whether or not the service is up. Exits with 0 whatever the gate says, and with 1 if the round failed.
    """
    done = asyncio.run(_one_round())
    if as_json:
        print(done.model_dump_json())
    else:
        print(f"Round {done.id}: {done.outcome or done.status}", *done.findings["reasons"], sep="\n  ")
        print(f"Model {done.candidate} is now live." if done.promoted else "The live model is unchanged.")
    raise typer.Exit(done.status is Status.FAILED)


async def _one_round() -> "Round":
    from fakesift.store import queue, rounds, schema
    from fakesift.store.database import Database
    from fakesift.store.files import FileStore
    from fakesift_services.loop.candidate import make_candidate
    from fakesift_services.loop.retraining import run_next_round
    from fakesift_services.loop_schemas import Round
    from fakesift_services.service.loops import AsyncDatabase

    rows, files = AsyncDatabase(Database()), FileStore()
    await rows.read(queue.live_terms)
    own = await rows.write(rounds.request_round, None, Trigger.MANUAL)
    # Another round may be running, and a service that is up may take this one.
    while own.status in PENDING:
        if not await run_next_round(rows, files, lambda homework: asyncio.to_thread(make_candidate, homework, files)):
            await asyncio.sleep(_POLL_S)
        own = await rows.read(lambda session, number: session.get_one(schema.Round, number), own.id)
    return Round.model_validate(own)
