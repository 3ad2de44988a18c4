"""Settings: keys, webhooks, the queue and schedule, retention and the audit log."""

from functools import partial

import streamlit as st

from fakesift.domain.service import Role
from fakesift_services.schemas import AuditQuery
from fakesift_ui import widgets, words
from fakesift_ui.widgets import Seat, action

_ROLES = {
    Role.SUBMITTER: "Submitter: scans, and sees its own items",
    Role.REVIEWER: "Reviewer: also reviews and sees all",
    Role.ADMIN: "Admin: also changes models and settings",
}


def show(seat: Seat) -> None:
    parts = {
        "Keys": _keys,
        "Webhooks": _webhooks,
        "Queue and schedule": _policy,
        "Retention": _retention,
        "Audit log": _audit,
    }
    parts[st.segmented_control("Part", list(parts), default="Keys", required=True, label_visibility="collapsed")](seat)


def _secret() -> None:
    if secret := st.session_state.pop("secret", None):
        widgets.notice("Copy this now. It is never shown again.", "review")
        st.code(secret, language=None)


def _keys(seat: Seat) -> None:
    def create() -> None:
        st.session_state["secret"] = seat.api.create_key(
            st.session_state["key name"], st.session_state["key role"]
        ).secret

    keys = seat.api.keys()
    st.caption("Give each person a key of their own: its name is recorded with every decision.")
    _secret()
    with st.form("key", clear_on_submit=True), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Name", key="key name", max_chars=100, required=True)
        st.selectbox("Role", list(Role), 1, _ROLES.__getitem__, "key role")
        st.form_submit_button("Create a key", type="primary", on_click=action(create))
    widgets.table(
        [
            {"Name": one.name, "Role": one.role.capitalize(), "Requests a minute": one.requests_a_minute or "Any"}
            | {"Created": widgets.when(one.created_at), "Revoked": widgets.when(one.revoked_at)}
            for one in keys
        ]
    )
    if others := {one.name: one.id for one in keys if not one.revoked_at and one.id != seat.me.id}:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.selectbox("Key to revoke", list(others), None, width=320)
            revoke = partial(seat.api.revoke_key, others.get(name or "", 0))
            widgets.confirmed(
                "Revoke", "It stops working at once, for good.", revoke, "Revoked.", "revoke", disabled=not name
            )


def _webhooks(seat: Seat) -> None:
    def add() -> None:
        st.session_state["secret"] = seat.api.add_webhook(st.session_state["webhook"]).secret

    webhooks = seat.api.webhooks()
    st.caption(
        "Each address is called when an item is scanned or labelled, or an appeal is decided. A secret signs the calls."
    )
    _secret()
    with st.form("hook", clear_on_submit=True), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Address", key="webhook", placeholder="https://", required=True)
        st.form_submit_button("Add a webhook", type="primary", on_click=action(add))
    for one in webhooks:
        with st.container(border=True):
            widgets.facts(
                {"Address": one.url, "Waiting": one.waiting, "Given up": one.given_up, "Last error": one.last_error}
            )
            with st.container(horizontal=True):
                resend = action(partial(seat.api.resend, one.id), "They will be sent again.")
                st.button("Send again", f"resend {one.id}", on_click=resend, disabled=not one.waiting + one.given_up)
                widgets.confirmed(
                    "Remove",
                    "Calls that wait are dropped.",
                    partial(seat.api.remove_webhook, one.id),
                    "Removed.",
                    one.id,
                )


def _policy(seat: Seat) -> None:
    policy, state = seat.api.policy(), st.session_state

    def save() -> None:
        plain = {name: state[name] for name in ("daily_capacity", "auto_promote", "rescan_days", "drift_window")}
        triggers = {
            "schedule": state["schedule"].strip() or None,
            "labels_to_retrain": state["labels_to_retrain"] or None,
        }
        seat.api.set_policy(
            **plain, **triggers, audit_share=state["audits"] / 100, claim_seconds=round(60 * state["claim"])
        )

    with st.form("policy"):
        queue, retraining = st.columns(2, gap="large")
        queue.subheader("Review queue", anchor=False)
        queue.number_input(
            "Decisions that the team can make in a day", 1, 1_000_000, policy.daily_capacity, key="daily_capacity"
        )
        queue.number_input("Share of them for blind audits, %", 0, 90, round(100 * policy.audit_share), key="audits")
        queue.number_input(
            "Minutes that a reviewer keeps an item", 1, 1440, max(1, policy.claim_seconds // 60), key="claim"
        )
        queue.number_input("Uploads between checks for change", 30, 1_000_000, policy.drift_window, key="drift_window")
        retraining.subheader("Retraining", anchor=False)
        retraining.text_input(
            "Schedule, as for cron and in UTC (empty for none)", policy.schedule or "", key="schedule"
        )
        retraining.number_input(
            "Also after this many new labels (0 for never)",
            0,
            1_000_000,
            policy.labels_to_retrain or 0,
            key="labels_to_retrain",
        )
        retraining.number_input(
            "Days of items to rescan after a promotion", 0, 3650, policy.rescan_days, key="rescan_days"
        )
        retraining.checkbox("Promote a model that passes the gate without asking", policy.auto_promote, "auto_promote")
        if policy.next_scheduled:
            retraining.caption(f"The schedule next comes round on {widgets.when(policy.next_scheduled)}, your time.")
        st.form_submit_button("Save", type="primary", on_click=action(save, "Saved."))


def _retention(seat: Seat) -> None:
    days = seat.api.retention_days()
    widgets.notice(f"Items are erased after {days} days." if days else "Items are kept for ever.")
    st.caption(
        "Items under legal hold or with an open appeal are never erased. An erased item no longer teaches the model."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        wanted = st.number_input("Days to keep an item (0 for ever)", 0, 36_500, days or 0, width=320) or None
        warning = (
            f"Items older than {wanted} days are erased within moments, for good."
            if wanted
            else "Nothing more is erased."
        )
        widgets.confirmed(
            "Save", warning, partial(seat.api.set_retention, wanted), "Saved.", "retention", disabled=wanted == days
        )


def _audit(seat: Seat) -> None:
    keys = seat.api.keys()
    people = {f"{one.name}{f' (revoked, no. {one.id})' * bool(one.revoked_at)}": one.id for one in keys}
    who, about = st.columns(2)
    query = {
        "key_id": people.get(who.selectbox("Who", list(people), None, placeholder="Anyone") or ""),
        "subject": about.text_input("About", placeholder="An item's id or a model's version", max_chars=255).strip()
        or None,
        "limit": 25,
    }
    with widgets.paged(
        "audit", query, lambda after: seat.api.audit(AuditQuery.model_validate(query | {"after": after}))
    ) as entries:
        if not entries:
            widgets.notice("No entry matches.")
            return
        widgets.table(
            [
                {
                    "When": widgets.when(one.created_at),
                    "Who": one.key_name or "fakesift",
                    "What": words.event(one.action),
                    "About": one.subject,
                }
                | {"Details": ", ".join(f"{name}: {value}" for name, value in one.detail.items() if value is not None)}
                for one in entries
            ]
        )
