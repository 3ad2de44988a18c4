"""The console's pages with 1,000 stored items and with 100,000, and what retraining costs beside scanning.

python benchmarks/service_scale.py SHEET

It scans up to 1,000 pictures of the sheet, and then copies their rows in the database. It needs Debian's chromium.
"""

import argparse
import re
import shutil
import socket
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from os import environ
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright
from sqlalchemy import insert, select, text

from fakesift import Modality
from fakesift.learning.labels import evaluation_files
from fakesift.store.database import Database
from fakesift.store.schema import AuditEntry, Content, Item, Sample, Scan, now
from fakesift_services.client import Client
from sheets import modality

SMALL, REPEATS = 1000, 7
# The text that each page draws last
PAGES = {
    "Review": "Do not blur",
    "Items": "Export all",
    "Monitor": "Each dot is an item",
    "Models": "Apply this budget",
    "Settings": "Requests a minute",
    "Scan": "Each file gets",
}


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def page_times(page: Page) -> dict[str, float]:
    """Medians, from the click or key press until the page has been drawn."""

    def drawn() -> None:
        page.locator("[data-test-script-state=notRunning]").wait_for()

    def visit(title: str) -> None:
        page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
        page.get_by_text(PAGES[title]).wait_for()
        drawn()

    def next_item() -> None:
        before = page.locator(".frame > img").get_attribute("src")
        page.keyboard.press("1")
        page.locator(f".frame > img:not([src='{before}'])").wait_for(state="attached")
        drawn()

    def found(search: str) -> None:
        page.get_by_label("Search").fill(search)
        page.keyboard.press("Enter")
        page.get_by_text("No item matches" if search else "Export all").wait_for()

    rounds = [{title: timed(lambda title=title: visit(title)) for title in PAGES} for _ in range(REPEATS + 1)][1:]
    times = {title: statistics.median(one[title] for one in rounds) for title in PAGES}
    visit("Items")
    searches = [(timed(lambda: found("no such name")), found(""))[0] for _ in range(REPEATS)]
    visit("Review")
    decisions = [(timed(next_item), time.sleep(0.5))[0] for _ in range(40)]
    visit("Scan")
    review = {"Next review item": statistics.median(decisions), "The slowest of those 40": max(decisions)}
    return times | review | {"A search that finds nothing": statistics.median(searches)}


def multiply(database: Database, total: int) -> None:
    """Unlabelled copies with ids of their own, from the past ten days. Their media is not copied."""
    with database.reading() as session:
        rows = {
            table: session.execute(select(table.__table__)).mappings().all() for table in (Content, Scan, Item, Sample)
        }
    count = len(rows[Item])
    for copy in range(1, total // count + 1):
        ids, shift = {one["id"]: uuid.uuid4().hex for one in rows[Content]}, copy * count
        moment = {"created_at": now() - timedelta(10) * (1 - copy * count / total)}
        changes = {
            Content: lambda one, ids=ids: dict.fromkeys(("id", "sha256", "group_id"), ids[one["id"]]),
            Scan: lambda one, ids=ids, shift=shift: {
                "number": one["number"] + shift,
                "content_id": ids[one["content_id"]],
            },
            Item: lambda one, shift=shift: (
                {"id": uuid.uuid4().hex, "label": None}
                | {name: one[name] + shift for name in ("number", "scan_number")}
            ),
            Sample: lambda one, ids=ids, shift=shift: {
                "number": one["number"] + shift,
                "content_id": ids[one["content_id"]],
                "stage": "pool",
            },
        }
        with database.writing() as session:
            for table, change in changes.items():
                own = moment if "created_at" in table.__table__.c else {}
                session.execute(insert(table), [dict(one) | own | change(one) for one in rows[table]])
            session.execute(
                insert(AuditEntry), [{"action": "scan.done", "subject": one, "detail": {}} for one in ids.values()]
            )
    with database.reading() as session:
        print(f"Stored items: {session.scalar(text('SELECT count(*) FROM items')):,}")


def retraining_s(client: Client) -> float:
    def one_round() -> None:
        started = client.retrain()
        while not (ended := client.round(started.id)).finished_at:
            time.sleep(0.2)
        print("The round:", ended.outcome, ended.findings["labels"], *ended.findings["reasons"])

    return timed(one_round)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--items", type=int, default=100_000)
    given = parser.parse_args()
    files = [one for one in evaluation_files(given.sheet) if modality(one) is Modality.IMAGE][:SMALL]
    with ExitStack() as stack:
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            port, console_port = one.getsockname()[1], other.getsockname()[1]
        home = stack.enter_context(TemporaryDirectory())
        own = {name: value for name, value in environ.items() if not name.startswith("FAKESIFT_")} | {
            "FAKESIFT_HOME": home
        }
        command = [sys.executable, "-m", "fakesift_services", "up", f"--port={port}", f"--console-port={console_port}"]
        up = stack.enter_context(
            subprocess.Popen(command, env=own, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        )
        stack.callback(up.terminate)
        (key,) = re.findall(r"fs_\w+", up.stdout.readline() + up.stdout.readline())
        client = Client(f"http://127.0.0.1:{port}", key)
        client.set_policy(labels_to_retrain=None, schedule=None, auto_promote=False, drift_window=10**6)
        started = time.perf_counter()
        with ThreadPoolExecutor(8) as pool:
            reports = list(pool.map(lambda file: client.scan(file.path), files))
        scanning_s = time.perf_counter() - started

        page = (
            stack.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium")).new_page()
        )
        page.goto(f"http://127.0.0.1:{console_port}")
        page.locator("input[type=password]").fill(key)
        page.keyboard.press("Enter")
        small = page_times(page)
        for report, file in zip(reports, files, strict=True):
            client.label(report.id, file.label)
        print(f"{len(files)} pictures: scanning {scanning_s:.0f} s, retraining {retraining_s(client):.1f} s")
        multiply(Database(f"sqlite:///{home}/store/store.sqlite"), given.items)
        large = page_times(page)
    for name in small:
        print(f"| {name} | {small[name]:.2f} s | {large[name]:.2f} s | {large[name] / small[name]:.1f} |")


if __name__ == "__main__":
    main()
