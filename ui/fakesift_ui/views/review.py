"""Review: one item at a time, decided with one key."""

from functools import partial

import streamlit as st

from fakesift.domain.classes import Label, Modality
from fakesift.domain.service import UNSURE, Reason
from fakesift_services.loop_schemas import Task, Turn
from fakesift_services.schemas import ReviewerLabel
from fakesift_ui import widgets, words
from fakesift_ui.verdict import show_gallery, show_media, show_verdict
from fakesift_ui.widgets import Seat, action


def show(seat: Seat) -> None:
    turn = seat.api.claim()
    if not (task := turn.task):
        _nothing_left(seat, turn)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**Why this item?** {words.REASONS[task.reason]}", width="stretch")
        st.caption(f"{turn.decided_today} of {turn.daily_capacity} decided today", width="content")
    _buttons(seat, task)
    media, side = st.columns([3, 2], gap="medium")
    with media:
        show_media(task.item, "review", revealed=st.session_state.get("always reveal", False), keys=True)
    with side:
        widgets.name(task.item.filename or task.item.id)
        show_verdict(task.item)
        if task.reason is Reason.SECOND_OPINION:
            st.markdown("**Earlier labels**")
            widgets.bullets(
                f"{one.reviewer}: {words.LABELS[one.label]}. {one.note or ''}" for one in seat.api.labels(task.item.id)
            )
        if task.duplicate_count:
            others = f"{task.duplicate_count} duplicate{'s' * (task.duplicate_count > 1)}"
            st.checkbox(f"Give its {others} the same label", True, f"duplicates {task.id}")
            show_gallery([one.id for one in task.duplicates], task.item.modality, f"duplicates {task.id}")
    with media:
        st.text_input("Note, saved with your decision", key=f"note {task.id}", max_chars=10_000)
        with st.container(horizontal=True, vertical_alignment="center"):
            warning = "This hides the item and its copies from everyone but admins, and keeps them out of training."
            widgets.confirmed(
                "Quarantine",
                warning,
                partial(seat.api.quarantine, task.item.id),
                "Quarantined.",
                f"quarantine {task.id}",
            )
            st.toggle("Do not blur or mute", key="always reveal")


def _buttons(seat: Seat, task: Task) -> None:
    """Their keys hold the task's id, so a second press cannot reach an item that has not been seen."""

    def decide(label: ReviewerLabel) -> None:
        note, together = st.session_state.get(f"note {task.id}"), st.session_state.get(f"duplicates {task.id}", False)
        seat.api.decide(task.id, label, note or None, together)

    with st.container(horizontal=True):
        for number, label in enumerate(Label, 1):
            st.button(
                words.LABELS[label],
                f"{label} {task.id}",
                on_click=action(partial(decide, label)),
                type="primary",
                shortcut=str(number),
                disabled=(label, task.item.modality) == (Label.DEEPFAKE, Modality.AUDIO),
            )
        st.button("Unsure", f"unsure {task.id}", on_click=action(partial(decide, UNSURE)), shortcut="U")
        st.button("Skip", f"skip {task.id}", on_click=action(partial(seat.api.skip, task.id)), shortcut="S")
        st.button("Undo", f"undo {task.id}", on_click=action(seat.api.undo), shortcut="Z")
        with st.popover("Which label?", type="tertiary"):
            widgets.facts(
                {words.LABELS[label]: meaning for label, meaning in words.MEANINGS.items()}
                | {"Unsure": "another reviewer is asked"}
            )


def _nothing_left(seat: Seat, turn: Turn) -> None:
    if turn.decided_today >= turn.daily_capacity:
        widgets.notice(
            f"Today's {turn.daily_capacity} decisions are made. An admin can raise that under Settings.", "clear"
        )
    else:
        widgets.notice("Nothing is waiting for you. Items come here once they have been scanned.")
    with st.container(horizontal=True):
        st.button("Look again", icon=":material/refresh:")
        st.button("Undo", on_click=action(seat.api.undo), shortcut="Z", disabled=not turn.decided_today)
