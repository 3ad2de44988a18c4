"""Mixed uploads and labels from 16 clients, while workers, PostgreSQL, S3 and the service are killed and restarted.

    PYTHONPATH=tests python benchmarks/soak.py CORPUS [--uploads 2000]

It needs the servers that the tests need, gives up after 20 minutes, and exits with 1 if anything was lost or doubled.
"""

import argparse
import csv
import os
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import cycle
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from sqlalchemy import func, select, text

from fakesift.domain.service import PENDING
from fakesift.store import queue
from fakesift.store.database import Database
from fakesift.store.files import FileStore, features_of, original_of
from fakesift.store.schema import AuditEntry, Item, Labelling
from fakesift_services.client import ApiError, Client
from interfaces import unseen
from servers import Postgres, Seaweed, Up
from stores import CLEAR, Store
from timing import gigabytes, seconds

CLIENTS, LONGEST_S, CALM_S, OUTAGE_S = 16, 20 * 60, 55, 4
MIX = {"image": 0.2, "audio": 0.77, "video": 0.03}  # Of each one's smallest quarter, so that two slow cores finish


class Soak:
    def __init__(self, up: Up, postgres: Postgres, s3: Seaweed) -> None:
        self.up, self._postgres, self._s3 = up, postgres, s3
        self.client = Client(up.url, up.run("keys", "create", "soak", "--role", "admin"), timeout_s=60)
        self.refusals, self.kills, self.memory = Counter(), Counter(), []
        self.deadline, self.done = time.monotonic() + LONGEST_S, threading.Event()

    def insist(self, call, *arguments, **named):
        """As a caller should: again, unchanged, for as long as the fault is the service's."""
        while time.monotonic() < self.deadline:
            try:
                return call(*arguments, **named)
            except ApiError as error:
                if error.status is not None and error.status < 500 and error.status != 429:
                    raise
                self.refusals[error.status or "no answer"] += 1
                time.sleep(1)
        raise TimeoutError

    def upload(self, number: int, path: str) -> tuple[str, bool]:
        job = self.insist(self.client.submit, unseen(path), idempotency_key=f"upload {number}")
        if labelled := number % 4 == 0:
            self.insist(self.client.label, job.id, "real")
        time.sleep(2)  # Asking sooner would only take the cores from the scan.
        self.insist(self.client.wait, job.id, self.deadline - time.monotonic())
        return job.id, labelled

    def harm(self) -> None:
        def outage(server) -> None:
            server.stop()
            time.sleep(OUTAGE_S)
            server.start()

        def kill_a_scanning_process() -> None:
            next(one for one in self.up.replica("image").children(recursive=True) if not one.children()).kill()

        harms = {
            "a scanning process": kill_a_scanning_process,
            "PostgreSQL": lambda: outage(self._postgres),
            "the picture replica": lambda: self.up.replica("image").kill(),
            "S3": lambda: outage(self._s3),
            "the video replica": lambda: self.up.replica("video").kill(),
        }
        for turn, (name, act) in enumerate(cycle(harms.items())):
            if self.done.wait(CALM_S):
                return
            self.memory.append((gigabytes(self.up.process), self.up.process.memory_full_info().pss / 1e9))
            if turn == len(harms):
                name, act = "the whole service", lambda: (self.up.kill(), self.up.start())
            with suppress(StopIteration, psutil.NoSuchProcess):  # It has not come back from the last time.
                act()
                self.kills[name] += 1


def faults(database: Database, files: FileStore, accepted: list[tuple[str, bool]]) -> dict[str, int]:
    with database.reading() as session:
        items = session.scalars(select(Item)).all()
        labels = Counter(session.scalars(select(Labelling.item_id)))
        endings = Counter(session.scalars(select(AuditEntry.subject).filter_by(action="scan.done")))
    wanted = Counter(one for one, labelled in accepted if labelled)
    names = (
        name
        for one in items
        for name in (original_of(one.scan.content_id), features_of(one.scan.content_id, one.scan.root))
    )
    return {
        "items lost": len({one for one, _ in accepted} - {item.id for item in items}),
        "items doubled": len({item.id for item in items} - {one for one, _ in accepted}),
        "jobs unfinished": sum(item.scan.status in PENDING for item in items),
        "jobs failed": sum(item.scan.status == "failed" for item in items),
        "jobs finished twice": sum(count > 1 for count in endings.values()),
        "labels lost": (wanted - labels).total(),
        "labels doubled": (labels - wanted).total(),
        "files lost": sum(not files.has(name) for name in names),
    }


def print_costs(database: Database, files: FileStore) -> None:
    with database.reading() as session:
        size, count = (
            session.scalar(text("SELECT pg_database_size(current_database())")),
            session.scalar(select(func.count(Item.id))),
        )
        scans = [item.scan for item in session.scalars(select(Item).limit(600))]
    print(f"The database has {size / count / 1000:.0f} kB an item.")
    for modality in MIX:
        sizes = [len(files.read(features_of(one.content_id, one.root))) for one in scans if one.modality == modality]
        print(f"Features of one {modality}: {np.mean(sizes) / 1000:.0f} kB")


def turn_taking_ms(url: str, folder: Path) -> float:
    """For one upload's transactions, which no other writer may overlap."""
    store = Store(url, folder)

    def one_item(number: int) -> None:
        store.accept(b"%d" % number)
        store.do(queue.finish, store.claim(), CLEAR | {"duration_s": None}, Random(number).getrandbits(64), bytes(3000))

    return 1000 * np.median([seconds(lambda number=number: one_item(number)) for number in range(100)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--uploads", type=int, default=2000)
    given, chance = parser.parse_args(), Random(0)
    with (given.corpus / "index.csv").open(newline="") as index:
        rows = [row for row in csv.DictReader(index) if row["reposted"]]
    of = {name: [str(given.corpus / row["reposted"]) for row in rows if row["modality"] == name] for name in MIX}
    of = {name: sorted(own, key=os.path.getsize)[: len(own) // 4] for name, own in of.items()}
    paths = [chance.choice(of[name]) for name in chance.choices(list(MIX), list(MIX.values()), k=given.uploads)]

    with ExitStack() as stack:
        folder, postgres = Path(stack.enter_context(TemporaryDirectory())), stack.enter_context(Postgres.running())
        (folder / "s3").mkdir()
        s3 = stack.enter_context(Seaweed(folder / "s3"))
        print(f"One upload's transactions take {turn_taking_ms(postgres.new_database(), folder / 'media'):.0f} ms.")
        os.environ.update(s3.environment, FAKESIFT_DATABASE_URL=postgres.new_database())
        soak = Soak(stack.enter_context(Up(folder, "--no-console")), postgres, s3)
        soak.up.start()
        started = time.monotonic()
        with ThreadPoolExecutor(CLIENTS + 1) as pool:
            harming = pool.submit(soak.harm)
            try:
                accepted = list(pool.map(soak.upload, range(len(paths)), paths))
            finally:
                soak.done.set()
            harming.result()
        print(f"{len(accepted)} uploads, a quarter of them labelled, in {time.monotonic() - started:.0f} s")
        print("Killed:", dict(soak.kills), "\nRefusals, all tried again:", dict(soak.refusals))
        for name, column in zip(("all processes", "the API's"), np.transpose(soak.memory), strict=True):
            print(f"Gigabytes of {name}, before each kill:", *(f"{one:.2f}" for one in column))
        print(found := faults(Database(), FileStore(), accepted))
        print_costs(Database(), FileStore())
    sys.exit(any(found.values()))


if __name__ == "__main__":
    main()
