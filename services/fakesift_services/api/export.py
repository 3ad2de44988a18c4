"""Items as a CSV file."""

import json
from collections.abc import Iterator
from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from fakesift.domain.service import Role
from fakesift.store.audit import record
from fakesift.store.items import ItemFilter, list_items
from fakesift_services.api.guard import Caller, Running, router_for
from fakesift_services.api.views import item_viewer
from fakesift_services.schemas import Item, ItemSearch
from fakesift_services.spreadsheets import csv_lines

router = router_for(Role.REVIEWER, "items")
_OF_ITEM = (
    "id",
    "created_at",
    "filename",
    "external_id",
    "uploader_id",
    "modality",
    "status",
    "reviewer_label",
    "held",
    "group",
    "sha256",
)
_OF_REPORT = ("decision", "label", "score", "model", "error")
_AT_ONCE = 500


@router.get("/v1/export", response_class=Response)
def export(query: Annotated[ItemSearch, Query()], service: Running, key: Caller) -> Response:
    """Every item that matches, newest first. Text that looks like a formula gets an apostrophe before it."""
    with service.database.writing() as session:
        record(session, key, "items.exported", "items")

    def lines() -> Iterator[str]:
        yield "\ufeff" + csv_lines(
            [[*_OF_ITEM, *_OF_REPORT, "findings", "metadata"]]
        )  # The mark tells Excel it is UTF-8.
        after, more = None, True
        while more:
            with service.database.reading() as session:
                items, more = list_items(session, key, ItemFilter(**query.model_dump()), after, _AT_ONCE)
                text = csv_lines(map(_row, map(item_viewer(session, key), items)))
            after = items[-1].id if more else None
            yield text

    return StreamingResponse(
        lines(), media_type="text/csv", headers={"Content-Disposition": 'attachment; filename="items.csv"'}
    )


def _row(item: Item) -> list[object]:
    findings = " ".join(dict.fromkeys(one.technique for one in item.report.findings)) if item.report else None
    own = [*(getattr(item, name) for name in _OF_ITEM), *(getattr(item.report, name, None) for name in _OF_REPORT)]
    return [*own, findings, item.metadata and json.dumps(item.metadata, ensure_ascii=False)]
