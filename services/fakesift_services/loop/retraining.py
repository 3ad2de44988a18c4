"""Running a round, in the service or from the command line."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from sqlalchemy.orm import Session

from fakesift.domain.classes import GateOutcome
from fakesift.domain.errors import FakesiftError
from fakesift.domain.service import Split
from fakesift.store import registry, rounds
from fakesift.store.files import FileStore, bundle_of
from fakesift.store.policy import policy_of
from fakesift.store.schema import Round
from fakesift_services.loop.candidate import Candidate, make_candidate_gently
from fakesift_services.loop.homework import Homework, set_homework
from fakesift_services.service.logs import log
from fakesift_services.service.loops import AsyncDatabase, forever

Worker = Callable[[Homework], Awaitable[Candidate]]
_RENEW_S = rounds.LEASE.total_seconds() / 5


async def run_next_round(rows: AsyncDatabase, files: FileStore, worker: Worker) -> bool:
    """Whether one was waiting and free to start. If this is killed, the round's lease runs out and it fails."""
    if not (round_ := await rows.write(rounds.start_round)):
        return False
    renewal = asyncio.create_task(forever(partial(rows.write, rounds.renew_round, round_), _RENEW_S))
    try:
        homework = await rows.read(set_homework, round_)
        candidate = await worker(homework)
        discarded = await rows.write(_conclude, round_, homework, candidate)
    except Exception as error:
        log("round failed", logging.ERROR, error, round=round_.id)
        cause = (
            str(error).partition(":")[0] if isinstance(error, FakesiftError) else "It met a fault, which is in the log"
        )
        await rows.write(rounds.fail_round, round_, f"{cause.rstrip('.')}. The live model was not changed.")
        return True
    finally:
        renewal.cancel()
    log("round done", round=round_.id, outcome=candidate.outcome, candidate=candidate.version)
    for version in discarded:
        await asyncio.to_thread(files.remove, bundle_of(version))
    return True


async def on_ray(media_url: str, homework: Homework) -> Candidate:
    import ray

    # No CPU is asked for, since the replicas hold them all, and the worker ends with its task.
    task = ray.remote(num_cpus=0, max_calls=1, max_retries=0)(make_candidate_gently).remote(homework, media_url)
    try:
        result: Candidate | FakesiftError = await task
    except ray.exceptions.WorkerCrashedError as error:
        raise FakesiftError("Its worker died.") from error
    if isinstance(result, FakesiftError):
        raise result
    return result


def _conclude(session: Session, started: Round, homework: Homework, candidate: Candidate) -> list[str]:
    if not (round_ := rounds.still_running(session, started)):
        return []
    round_.outcome, findings = candidate.outcome, candidate.findings
    if candidate.version and candidate.summary:
        parent = registry.find_model(session, homework.live)
        splits = homework.splits
        lessons = [one.label_id for one in splits[Split.TRAINING]] if splits else registry.lessons_of(session, parent)
        model = registry.register(
            session, candidate.version, parent, candidate.summary | {"labels": len(lessons)}, lessons
        )
        round_.candidate = model.version
        if candidate.outcome is GateOutcome.PROMOTE:
            if not parent.live:
                findings["reasons"].append("It was not promoted, since the live model changed meanwhile.")
            elif splits and not policy_of(session).auto_promote:
                findings["reasons"].append("Automatic promotion is off, so it waits for an admin.")
            else:
                registry.promote(session, None, model)
                round_.promoted = True
    rounds.finish_round(session, round_, findings)
    return registry.discard_old_candidates(session)
