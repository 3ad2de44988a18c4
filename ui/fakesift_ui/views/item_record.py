"""All that is known of one item, and what may be done to it."""

import json
from functools import partial

import streamlit as st

from fakesift.domain.classes import Label
from fakesift.domain.service import AppealStatus, Role
from fakesift_services.schemas import AppealQuery, AuditQuery, Item, ItemQuery
from fakesift_ui import widgets, words
from fakesift_ui.relay import PREFIX
from fakesift_ui.verdict import show_media, show_verdict
from fakesift_ui.widgets import Seat, action

_MOST_DUPLICATES = 10
_WITH_COPIES = "Erase its exact copies too"


def show(seat: Seat, item: Item) -> None:
    widgets.name(item.filename or item.id)
    with st.container():
        if states := ["in quarantine"] * item.quarantined + ["under legal hold"] * item.held:
            widgets.notice(f"This item is {' and '.join(states)}.", "review")
    media, side = st.columns([3, 2], gap="medium")
    with media:
        show_media(item, "item", keys=True)
    with side:
        show_verdict(item)
    if seat.may(Role.REVIEWER):
        _actions(seat, item)
    details, history = st.columns(2, gap="medium")
    with details:
        _details(seat, item)
    with history:
        _appeals(seat, item)
        if seat.may(Role.REVIEWER):
            _history(seat, item)


def _actions(seat: Seat, item: Item) -> None:
    api = seat.api

    def erase() -> None:
        api.erase(item.id, st.session_state.get(_WITH_COPIES, False))
        st.query_params.clear()

    with st.container(horizontal=True, vertical_alignment="center"):
        with st.popover("Label", key=f"label {item.reviewer_label}"):
            st.text_input("Note", key="label note", max_chars=10_000)
            for label in Label:
                give = partial(lambda own: api.label(item.id, own, st.session_state["label note"] or None), label)
                st.button(words.LABELS[label], on_click=action(give, "Labelled."), width="stretch")
        ask = action(partial(api.ask_second_opinion, item.id), "Another reviewer will be asked.")
        st.button("Ask for a second opinion", on_click=ask, disabled=not item.reviewer_label)
        widgets.download("Download the case file", f"{PREFIX}/items/{item.id}/case")
        if not seat.may(Role.ADMIN):
            return
        st.button(
            "Lift the hold" if item.held else "Legal hold", on_click=action(partial(api.hold, item.id, not item.held))
        )
        hide = action(partial(api.quarantine, item.id, not item.quarantined))
        st.button("Lift the quarantine" if item.quarantined else "Quarantine", on_click=hide)
        warning = "This removes the item, its notes and its appeals for good. Its file goes with the last copy."
        widgets.confirmed("Erase", warning, erase, "Erased.", "erase", _WITH_COPIES, disabled=item.held)


def _details(seat: Seat, item: Item) -> None:
    st.subheader("Details", anchor=False)
    taught = seat.api.models(item.id) if seat.may(Role.REVIEWER) else []
    widgets.facts(
        {
            "Reviewer's label": words.LABELS.get(item.reviewer_label or "", "None"),
            "Uploaded": widgets.when(item.created_at),
            "Id": item.id,
            "Your id": item.external_id,
            "Uploader": item.uploader_id,
            "Size": f"{item.size_bytes / 1000:,.0f} kB",
            "Scanned by model": item.report and item.report.model,
            "Models that learned from it": ", ".join(one.version for one in taught) or None,
            "Metadata": json.dumps(item.metadata, ensure_ascii=False) if item.metadata else None,
        }
    )
    group = seat.api.items(ItemQuery(group=item.group, quarantined=item.quarantined, limit=_MOST_DUPLICATES + 1))
    if others := [one for one in group.items if one.id != item.id]:
        st.subheader("Latest duplicates" if group.next else "Duplicates", anchor=False)
        widgets.table(
            [
                {
                    "File": (one.filename or one.id, widgets.item_address(one.id)),
                    "Uploaded": widgets.when(one.created_at),
                }
                | {"Match": "Exact" if one.sha256 == item.sha256 else "Near"}
                for one in others
            ]
        )


def _appeals(seat: Seat, item: Item) -> None:
    st.subheader("Appeals", anchor=False)
    if appeals := seat.api.appeals(AppealQuery(item_id=item.id)).items:
        widgets.table(
            [{"Status": one.status.capitalize(), "Reason": one.reason, "Answer": one.answer} for one in appeals]
        )
    waiting = next((one for one in appeals if one.status is AppealStatus.OPEN), None)
    if not waiting:
        with st.form("appeal", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input("Why the decision is wrong", key="appeal reason", max_chars=10_000, required=True)
            appeal = action(lambda: seat.api.appeal(item.id, st.session_state["appeal reason"]), "Appealed.")
            st.form_submit_button("Appeal", on_click=appeal)
    elif seat.may(Role.REVIEWER):
        with (
            st.form("answer", border=False, enter_to_submit=False),
            st.container(horizontal=True, vertical_alignment="bottom"),
        ):
            st.text_input("Your answer", key="appeal answer", max_chars=10_000)
            for title, granted in (("Grant: it is real", True), ("Deny", False)):
                decide = partial(
                    lambda own: seat.api.decide_appeal(waiting.id, own, st.session_state["appeal answer"] or None),
                    granted,
                )
                st.form_submit_button(title, on_click=action(decide, "The appeal is decided."))


def _history(seat: Seat, item: Item) -> None:
    st.subheader("History", anchor=False)
    events = [(one.created_at, one.reviewer, words.LABELS[one.label], one.note) for one in seat.api.labels(item.id)]
    if seat.may(Role.ADMIN):
        entries = seat.api.audit(AuditQuery(subject=item.id, limit=100)).items
        told = (one for one in entries if one.action != "item.labelled" and not one.action.endswith(".read"))
        events += [
            (one.created_at, one.key_name or "fakesift", words.event(one.action), one.detail.get("decision"))
            for one in told
        ]
    if not events:
        st.caption("Nobody has labelled it.")
        return
    rows = ((widgets.when(moment), *rest) for moment, *rest in sorted(events, key=lambda one: one[0], reverse=True))
    widgets.table([dict(zip(("When", "Who", "What", "Note"), row, strict=True)) for row in rows])
