"""Items: finding what was uploaded."""

from datetime import UTC, datetime, time, timedelta
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from fakesift.domain.classes import Decision, Label, Modality
from fakesift.domain.service import UNSURE, AppealStatus, Role
from fakesift_services.schemas import AppealQuery, Item, ItemQuery
from fakesift_ui import widgets, words
from fakesift_ui.relay import PREFIX
from fakesift_ui.views import item_record
from fakesift_ui.widgets import Seat

_A_PAGE = 25
_SHOWN_LABELS = {label: words.LABELS[label] for label in (*Label, UNSURE)} | {"none": "Not labelled"}


def show(seat: Seat) -> None:
    if item_id := st.query_params.get("item"):
        st.button("All items", icon=":material/arrow_back:", type="tertiary", on_click=st.query_params.clear)
        item_record.show(seat, seat.api.item(item_id))
        return
    lists = ["All", "Open appeals", *["On hold", "Quarantined"] * seat.may(Role.ADMIN)]
    shown = st.segmented_control(
        "List", lists, default="All", required=True, label_visibility="collapsed", key="list", bind="query-params"
    )
    if shown == "Open appeals":
        _appeals(seat)
        return
    query = _filters().model_copy(update={"held": shown == "On hold" or None, "quarantined": shown == "Quarantined"})
    with widgets.paged(
        "items", query, lambda after: seat.api.items(query.model_copy(update={"after": after}))
    ) as items:
        if not items:
            filtered = query.model_dump(exclude_defaults=True).keys() - {"limit"}
            widgets.notice("No item matches." if filtered else "Nothing has been uploaded yet. Start under Scan.")
            return
        widgets.table(list(map(_row, items)))
    if seat.may(Role.REVIEWER):
        fields = query.model_dump(mode="json", exclude_defaults=True, exclude={"limit"})
        widgets.download("Export all that match as CSV", f"{PREFIX}/export?{urlencode(fields)}")


def _filters() -> ItemQuery:
    """They are kept in the address, so that Back returns to them."""
    search, decision, modality, label, days = st.columns([3, 2, 2, 2, 2])
    kept: dict[str, Any] = {"index": None, "placeholder": "Any", "bind": "query-params"}
    text = search.text_input(
        "Search", max_chars=255, placeholder="File name, or an id", key="search", bind="query-params"
    )
    wanted = {
        "search": (text or "").strip() or None,
        "decision": decision.selectbox("Decision", list(Decision), format_func=str.capitalize, key="decision", **kept),
        "modality": modality.selectbox(
            "Kind", list(Modality), format_func=words.MODALITIES.__getitem__, key="kind", **kept
        ),
        "reviewer_label": label.selectbox(
            "Reviewer's label", list(_SHOWN_LABELS), format_func=_SHOWN_LABELS.__getitem__, key="label", **kept
        ),
    }
    if day := days.date_input("Uploaded on", None, format="YYYY-MM-DD", key="day", bind="query-params"):
        start = datetime.combine(day, time(), UTC) + timedelta(minutes=st.context.timezone_offset or 0)
        wanted |= {"since": start, "until": start + timedelta(1)}
    return ItemQuery.model_validate(wanted | {"limit": _A_PAGE})


def _row(item: Item) -> dict[str, object]:
    report = item.report
    return {
        "File": (item.filename or item.id, widgets.item_address(item.id)),
        "Uploaded": widgets.when(item.created_at),
        "Decision": report.decision if report else "Hidden" if item.finished_at else "Scanning",
        "Suspected": words.LABELS[report.label] if report and report.label and report.label != Label.REAL else None,
        "Suspicion": words.suspicion(report.score) if report and report.score is not None else None,
        "Reviewer's label": words.LABELS.get(item.reviewer_label or ""),
        "Uploader": item.uploader_id,
    }


def _appeals(seat: Seat) -> None:
    query = {"status": AppealStatus.OPEN, "limit": _A_PAGE}
    with widgets.paged(
        "appeals", None, lambda after: seat.api.appeals(AppealQuery.model_validate(query | {"after": after}))
    ) as appeals:
        if not appeals:
            widgets.notice("No appeal is open.")
            return
        widgets.table(
            [
                {
                    "Item": ("Open the item", widgets.item_address(one.item_id)),
                    "Appealed": widgets.when(one.created_at),
                    "Reason": one.reason,
                }
                for one in appeals
            ]
        )
