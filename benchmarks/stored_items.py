"""The console's pages, and a database that is made large by copying its rows."""

import statistics
import time
import uuid
from datetime import timedelta

from playwright.sync_api import Page
from sqlalchemy import insert, select

from fakesift.store.database import Database
from fakesift.store.schema import AuditEntry, Content, Item, Sample, Scan, now
from fakesift_services.client import Client
from timing import seconds

REPEATS = 5
# The text that each page draws last
PAGES = {
    "Review": "Do not blur",
    "Items": "Export all",
    "Monitor": "Each dot is an item",
    "Models": "Apply this budget",
    "Settings": "Requests a minute",
    "Scan": "Each file gets",
}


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

    rounds = [{title: seconds(lambda title=title: visit(title)) for title in PAGES} for _ in range(REPEATS + 1)][1:]
    times = {title: statistics.median(one[title] for one in rounds) for title in PAGES}
    visit("Items")
    searches = [(seconds(lambda: found("no such name")), found(""))[0] for _ in range(REPEATS)]
    visit("Review")
    decisions = [(seconds(next_item), time.sleep(0.5))[0] for _ in range(20)]
    visit("Scan")
    review = {"Next review item": statistics.median(decisions), "The slowest of those 20": max(decisions)}
    return times | review | {"A search that finds nothing": statistics.median(searches)}


def multiply(database: Database, total: int) -> None:
    """Unlabelled copies with ids of their own, from the past ten days. Their media is not copied."""
    with database.reading() as session:
        rows = {
            table: session.execute(select(table.__table__)).mappings().all() for table in (Content, Scan, Item, Sample)
        }
    count = len(rows[Item])
    for copy in range(1, total // count):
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


def retraining_s(client: Client) -> float:
    def one_round() -> None:
        started = client.retrain()
        while not client.round(started.id).finished_at:
            time.sleep(0.2)

    return seconds(one_round)
