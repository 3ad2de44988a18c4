"""Monitor: how much comes in, how often the model is right, and whether uploads are changing."""

import math
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

import streamlit as st

from fakesift.domain.classes import Decision, Modality
from fakesift.domain.service import Role
from fakesift_services.loop_schemas import DriftCheck, Estimate, Monitor, NumberedQuery
from fakesift_ui import charts, widgets, words
from fakesift_ui.verdict import show_gallery
from fakesift_ui.widgets import Seat

_MOST_COUNTED, _MOST_TILES = 1000, 24


def show(seat: Seat) -> None:
    days = st.segmented_control(
        "Period", [7, 30, 90], default=30, required=True, format_func="{} days".format, label_visibility="collapsed"
    )
    monitor = seat.api.monitor(days)
    if not monitor.tallies:
        widgets.notice("Nothing has been scanned in this period. Figures appear with the first upload.")
        return
    _figures(monitor)
    today = datetime.now(UTC).date()
    charts.volume(monitor.tallies, [str(today - timedelta(back)) for back in reversed(range(days))])
    st.header("Are uploads changing?", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        modality = st.segmented_control(
            "Kind",
            list(Modality),
            default=Modality.IMAGE,
            required=True,
            format_func=words.MODALITIES.__getitem__,
            label_visibility="collapsed",
        )
        asked = seat.may(Role.ADMIN) and st.button("Check now")
    if asked:
        found = next((one for one in seat.api.check_drift() if one.modality is modality), None)
        widgets.notice(found.summary if found else "There is nothing of this kind to check.")
    _drift([one for one in seat.api.drift_checks(NumberedQuery(limit=200)).items if one.modality is modality])
    st.header("Map of recent items", anchor=False)
    _map(seat, modality)


def _figures(monitor: Monitor) -> None:
    decisions, queue = Counter[Decision](), monitor.queue
    for tally in monitor.tallies:
        decisions[tally.decision] += tally.uploads
    plain: dict[str, Any] = {"border": True, "delta_color": "off", "delta_arrow": "off"}
    uploads, flagged, waiting, decided = st.columns(4)
    unjudged = decisions[Decision.INCONCLUSIVE] + decisions[Decision.ERROR]
    uploads.metric("Uploads", f"{decisions.total():,}", f"{unjudged:,} could not be judged", **plain)
    flagged.metric(
        "Flagged", f"{decisions[Decision.FLAG]:,}", f"{decisions[Decision.REVIEW]:,} more for review", **plain
    )
    oldest = f"oldest {widgets.age(queue.waiting_since)}" if queue.waiting_since else "the queue is empty"
    waiting.metric(
        "Waiting for a reviewer", f"{queue.waiting:,}{'+' * (queue.waiting >= _MOST_COUNTED)}", oldest, **plain
    )
    decided.metric("Decided today", f"{queue.decided_today:,}", f"capacity {queue.daily_capacity:,}", **plain)
    rates = {
        "Flags that are right (precision)": monitor.precision,
        "Real files flagged (false alarms)": monitor.false_alarm_rate,
        "Fakes that are flagged": monitor.recall,
        "Uploads that are fake": monitor.prevalence,
    }
    for column, (title, rate) in zip(st.columns(4), rates.items(), strict=True):
        column.metric(title, f"{rate.value:.1%}" if rate else "Unknown", _interval(rate), **plain)
    st.caption(
        f"The second row is measured on the {monitor.audits:,} items that were drawn at random and labelled. "
        "Each range holds the true figure 19 times in 20, and narrows with more audits."
    )


def _interval(rate: Estimate | None) -> str:
    return f"between {rate.low:.1%} and {rate.high:.1%}" if rate else "no audit shows it yet"


def _drift(checks: list[DriftCheck]) -> None:
    if not (judged := [one for one in checks if one.drifted is not None]):
        widgets.notice("Not checked yet. New uploads are compared with earlier ones once there are enough of both.")
        return
    plot, text = st.columns(2, gap="medium")
    with plot:
        charts.drift(judged)
    with text:
        if not judged[0].drifted:
            widgets.notice(f"The last check, on {widgets.when(judged[0].created_at)}, found no change.", "clear")
        if last := next((one for one in judged if one.drifted), None):
            clusters = (
                f" and formed {len(last.clusters)} new cluster{'s' * (len(last.clusters) > 1)}" if last.clusters else ""
            )
            widgets.notice(
                f"On {widgets.when(last.created_at)}, uploads had changed{clusters}. {last.sent} went to review.",
                "review",
            )
            if last.features:
                widgets.table(
                    [
                        {"What changed": words.term(one.feature), "How": "Rose" if one.auc > 0.5 else "Fell"}
                        | {
                            "Typical before": _shown(one.feature, one.old_median),
                            "Typical now": _shown(one.feature, one.new_median),
                        }
                        for one in last.features[:5]
                    ]
                )


def _shown(feature: str, value: float) -> str:
    return (
        f"{words.suspicion((1 + math.tanh(value / 2)) / 2)} of 100" if feature.endswith("log-odds") else f"{value:.2f}"
    )


@st.fragment
def _map(seat: Seat, modality: Modality) -> None:
    with widgets.refusals():
        by_class = st.toggle("Arrange by what tells real from fake, and not by looks")
        with st.spinner("Drawing the map"):
            points = seat.api.map(modality, by_class)
        if not points:
            widgets.notice("There are no items of this kind.")
            return
        plot, side = st.columns([3, 2], gap="medium")
        with plot:
            clicked = charts.item_map(points, f"map {modality} {by_class}")
        with side:
            st.caption(
                "Each dot is an item, and similar ones lie together. Click a dot or choose a cluster to see them."
            )
            numbers = sorted({one.cluster for one in points if one.cluster})
            chosen = (
                st.pills("Cluster", numbers, format_func="New cluster {}".format, label_visibility="collapsed")
                if numbers
                else None
            )
            if shown := [one.id for one in points if chosen and one.cluster == chosen] or clicked:
                st.caption(f"{min(len(shown), _MOST_TILES)} of {len(shown)}. Each opens its item.")
                show_gallery(shown[:_MOST_TILES], modality, "map")
