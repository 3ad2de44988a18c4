"""The plots, as Vega-Lite specifications."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from fakesift.domain.classes import Decision
from fakesift_services.loop_schemas import DriftCheck, MapPoint, Tally
from fakesift_ui import words

_DECISION_COLOURS = {
    "Clear": "#6aa88a",
    "Review": "#e3a51c",
    "Flag": "#c8372d",
    "Inconclusive": "#9aa0a8",
    "Error": "#5b4b8a",
}
_MODEL_COLOURS = {"Live": "#1f5fa8", "Candidate": "#e07b1a", "Earlier": "#e07b1a"}
_CLUSTER_COLOURS = ("#7b3fb5", "#0b8f9c", "#d4458f", "#8a6d1d", "#1f5fa8")
_RATE = {"type": "quantitative", "axis": {"format": "%"}, "scale": {"domain": [0, 1]}}


def _colour(field: str, colours: Mapping[str, str]) -> dict[str, Any]:
    scale = {"domain": list(colours), "range": list(colours.values())}
    return {"field": field, "type": "nominal", "scale": scale, "legend": {"title": None, "orient": "bottom"}}


def _plot(rows: Sequence[Mapping[str, Any]], mark: Mapping[str, Any], height: int = 320, **encoding: Any) -> None:
    st.vega_lite_chart(rows, {"mark": {**mark, "tooltip": True}, "encoding": encoding}, height=height)


def volume(tallies: Sequence[Tally], days: Sequence[str]) -> None:
    _plot(
        [{"Day": str(one.day), "Decision": one.decision.capitalize(), "Uploads": one.uploads} for one in tallies],
        {"type": "bar"},
        x={
            "field": "Day",
            "type": "ordinal",
            "title": None,
            "scale": {"domain": days},
            "axis": {"labelAngle": 0, "labelOverlap": True, "labelSeparation": 16},
        },
        y={"field": "Uploads", "aggregate": "sum", "title": "Uploads"},
        color=_colour("Decision", _DECISION_COLOURS),
    )


def drift(checks: Sequence[DriftCheck]) -> None:
    rows = [
        {"Checked": str(one.created_at and one.created_at.isoformat()), "Difference": max(0, 2 * one.auc - 1)}
        | {"Found": "Changed" if one.drifted else "No change", "New items": one.new_items}
        for one in checks
        if one.auc is not None
    ]
    _plot(
        rows,
        {"type": "circle", "size": 130, "opacity": 1},
        x={
            "field": "Checked",
            "type": "temporal",
            "title": None,
            "scale": {"padding": 30},
            "axis": {"format": "%d %b %H:%M", "tickCount": 4},
        },
        y={"field": "Difference", "title": "Difference from earlier", **_RATE},
        color=_colour("Found", {"No change": "#9aa0a8", "Changed": _DECISION_COLOURS["Flag"]}),
    )


def item_map(points: Sequence[MapPoint], key: str) -> list[str]:
    """The ids of the items that were clicked: a whole cluster, for one of its points."""
    colours = {
        one.capitalize(): _DECISION_COLOURS[one.capitalize()]
        for one in (Decision.CLEAR, Decision.REVIEW, Decision.FLAG)
    }
    numbers = sorted({one.cluster for one in points if one.cluster})
    colours |= {f"New cluster {number}": colour for number, colour in zip(numbers, _CLUSTER_COLOURS, strict=False)}
    rows = [
        {"id": one.id, "x": one.x, "y": one.y, "Label": words.LABELS.get(one.reviewer_label or "", "None")}
        | {"Kind": f"New cluster {one.cluster}" if one.cluster else (one.decision or "").capitalize()}
        for one in points
    ]
    bare = {"type": "quantitative", "axis": None, "scale": {"zero": False, "padding": 12}}
    spec = {
        "params": [{"name": "clicked", "select": {"type": "point", "fields": ["id"]}}],
        "mark": {"type": "circle", "size": 90, "opacity": 0.8, "cursor": "pointer"},
        "encoding": {
            "x": {"field": "x", **bare},
            "y": {"field": "y", **bare},
            "color": _colour("Kind", colours),
            "tooltip": [{"field": "Kind"}, {"field": "Label"}],
        },
    }
    event = st.vega_lite_chart(rows, spec, height=380, on_select="rerun", key=key)
    clicked = {one.get("id") for one in event["selection"].get("clicked") or []}
    clusters = {one.cluster for one in points if one.id in clicked and one.cluster}
    return [one.id for one in points if one.id in clicked or one.cluster in clusters]


def roc(curves: Mapping[str, Sequence[Sequence[float]]]) -> None:
    _plot(
        [{"Model": name, "Accused": x, "Caught": y} for name, curve in curves.items() for x, y in curve],
        {"type": "line", "interpolate": "step-after"},
        x={"field": "Accused", "title": "Real files accused", **_RATE},
        y={"field": "Caught", "title": "Fakes caught", **_RATE},
        color=_colour("Model", {name: _MODEL_COLOURS[name] for name in curves}),
    )


def confusion(counts: Mapping[str, Mapping[str, int]], model: str) -> None:
    rows = [
        {"Truth": words.LABELS[label], "Said": said.capitalize(), "Files": count, "share": count / sum(own.values())}
        for label, own in counts.items()
        for said, count in own.items()
    ]
    places = {
        "x": {
            "field": "Said",
            "sort": list(_DECISION_COLOURS),
            "title": f"{model} model said",
            "axis": {"labelAngle": 0},
        },
        "y": {"field": "Truth", "sort": list(words.LABELS.values()), "title": None},
    }
    shade = {
        "field": "share",
        "type": "quantitative",
        "legend": None,
        "scale": {"domain": [0, 1.6], "range": ["#f6f7f9", _MODEL_COLOURS[model]], "interpolate": "rgb"},
    }
    layers = [
        {"mark": "rect", "encoding": {"color": shade}},
        {"mark": {"type": "text", "fontSize": 14}, "encoding": {"text": {"field": "Files"}}},
    ]
    st.vega_lite_chart(rows, {"encoding": places, "layer": layers}, height=320)


def importance(weights: Mapping[str, float]) -> None:
    _plot(
        [{"Feature": words.term(name), "Weight": round(weight, 3)} for name, weight in weights.items()],
        {"type": "bar", "color": _MODEL_COLOURS["Live"]},
        height=60 + 28 * len(weights),
        x={"field": "Weight", "type": "quantitative", "title": "Average pull on a verdict"},
        y={"field": "Feature", "sort": "-x", "title": None, "axis": {"labelLimit": 240}},
    )
