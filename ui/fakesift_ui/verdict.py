"""One item: its media in the viewer, and its report in plain words."""

from functools import cache
from html import escape
from typing import Any

import streamlit as st

from fakesift.domain.classes import Decision, Label, Modality
from fakesift.domain.limits import PREVIEW_S
from fakesift.domain.report import Finding
from fakesift.domain.service import PENDING, Status
from fakesift_services.schemas import Item, ScanReport
from fakesift_ui import widgets, words
from fakesift_ui.relay import PREFIX

_MOST_FINDINGS = 8


@cache
def _viewer() -> Any:
    html, css, js = (widgets.static(f"viewer.{part}") for part in ("html", "css", "js"))
    return st.components.v2.component("viewer", html=html, css=css, js=js)


def show_media(item: Item, key: str, *, revealed: bool = False, keys: bool = False) -> None:
    """With `keys`, V reveals it and O switches its overlays."""
    if item.status is not Status.DONE:
        return
    report, findings = item.report, _seen(item.report) if item.report else []
    marks = [
        {name: getattr(one, name) for name in ("box", "start_s", "end_s")} | {"title": words.term(one.technique)}
        for one in findings
        if one.box or one.start_s is not None
    ]
    data: dict[str, object] = {
        "address": f"{PREFIX}/items/{item.id}",
        "modality": item.modality,
        "duration_s": item.duration_s,
    }
    data |= {"part_s": PREVIEW_S.get(item.modality), "size": report and (report.width, report.height), "marks": marks}
    _viewer()(key=f"{key}-{item.id}", data=data | {"evidence": bool(findings), "revealed": revealed, "keys": keys})


def show_verdict(item: Item) -> None:
    if not (report := item.report):
        waiting = item.status in PENDING
        widgets.notice(
            "It has not been scanned yet." if waiting else "The model's verdict is hidden during your audit."
        )
        return
    title, meaning = words.DECISIONS[report.decision]
    st.html(f'<div class="notice {report.decision}"><h3>{title}</h3>{escape(meaning)}</div>')
    if report.error:
        st.text(f"The cause: {report.error}.")
    suspected = report.label if report.label and report.label is not Label.REAL else None
    widgets.facts(
        {
            "Suspected": suspected and f"{words.LABELS[suspected]}: {words.MEANINGS[suspected]}",
            "How sure": _how_sure(report),
        }
    )
    if seen := _seen(report):
        more = [f"And {len(seen) - _MOST_FINDINGS} more."] * (len(seen) > _MOST_FINDINGS)
        st.markdown("**Evidence**")
        widgets.bullets([*map(_sentence, seen[:_MOST_FINDINGS]), *more])
    if report.decision is not Decision.ERROR:
        st.markdown("**Provenance**")
        stated = [one.summary for one in report.findings if one.technique in words.PROVENANCE]
        widgets.bullets(stated or ["No Content Credentials or generator's stamp, as with most files."])
    if report.skipped:
        by_reason: dict[str, list[str]] = {}
        for skip in report.skipped:
            by_reason.setdefault(skip.reason, []).append(words.term(skip.analysis).lower())
        st.markdown("**Not checked**")
        widgets.bullets(f"{', '.join(names).capitalize()}: {reason}." for reason, names in by_reason.items())


def _seen(report: ScanReport) -> list[Finding]:
    """What was found in the content itself."""
    return [one for one in report.findings if one.technique not in words.PROVENANCE]


def _how_sure(report: ScanReport) -> str | None:
    if report.score is None:
        return None
    suspicion = f"Suspicion {words.suspicion(report.score)} of 100"
    if report.decision is Decision.CLEAR:
        return f"{suspicion}, which is within what real files get."
    if not _seen(report):
        return f"{suspicion} from the content. The decision rests on what the file says about itself."
    return f"{suspicion}, which few real files reach. But where fakes are rare, many such scores are false alarms."


def _sentence(finding: Finding) -> str:
    times = dict.fromkeys(words.clock(one) for one in (finding.start_s, finding.end_s) if one is not None)
    place = f" {'from' if len(times) > 1 else 'at'} {' to '.join(times)}" if times else ""
    return f"{words.term(finding.technique)}{place}. {finding.summary}"


def show_gallery(item_ids: list[str], modality: Modality, key: str) -> None:
    """Small blurred pictures, or numbers for recordings, each of which opens its item."""
    heard, tiles = modality is Modality.AUDIO, []
    for number, one in enumerate(map(escape, item_ids), 1):
        picture = f'<img alt="Item {number}" loading="lazy" src="{PREFIX}/items/{one}/preview?still=true">'
        tiles.append(f'<a href="{widgets.item_address(one)}" target="_blank">{number if heard else picture}</a>')
    shown = heard or st.toggle("Reveal these", key=f"reveal {key}")
    st.html(f'<div class="gallery {"" if shown else "blurred"}">{"".join(tiles)}</div>')
