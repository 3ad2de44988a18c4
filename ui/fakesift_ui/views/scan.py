"""Scan: drop files, and read what was found."""

from collections import Counter

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from fakesift.domain.classes import Decision
from fakesift.domain.service import PENDING
from fakesift_services.client import ApiError
from fakesift_services.schemas import Item, ItemQuery
from fakesift_ui import widgets, words
from fakesift_ui.verdict import show_media, show_verdict
from fakesift_ui.visits import Upload
from fakesift_ui.widgets import Seat

_A_PAGE, _IDS_A_QUERY = 10, 100


def show(seat: Seat) -> None:
    # A new key empties the uploader, and frees the memory that its files hold.
    dropped = st.file_uploader(
        "Drop pictures, video or recordings. Scanning starts at once.",
        accept_multiple_files=True,
        key=f"drop {st.session_state.get('drops', 0)}",
        max_upload_size=seat.max_upload_mb,
    )
    if dropped:
        _send(seat, dropped)
    if not (uploads := list(seat.visit.uploads.values())[::-1]):
        seat.api.me()  # To say so now if the service is down, and not after an upload
        st.caption("Each file gets one of these decisions.")
        for column, decision in zip(st.columns(4), Decision, strict=False):
            column.html('<div class="notice {}"><h3>{}</h3>{}</div>'.format(decision, *words.DECISIONS[decision]))
        return
    found = _items(seat, [one.id for one in uploads if one.id])
    pending = [one.id for one in found.values() if one.status in PENDING]
    with st.container():
        if pending:
            _progress(seat, pending, len(uploads))
    decisions = Counter(words.DECISIONS[one.report.decision][0].lower() for one in found.values() if one.report)
    decisions.update("refused" for one in uploads if one.cause)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(", ".join(f"{count} {name}" for name, count in decisions.items()), width="stretch")
        page = st.pagination(-(-len(uploads) // _A_PAGE)) if len(uploads) > _A_PAGE else 1
        st.button("Clear this list", help="The items stay, under Items.", on_click=seat.visit.uploads.clear)
    for upload in uploads[(page - 1) * _A_PAGE : page * _A_PAGE]:
        _card(upload, found.get(upload.id or ""))


def _send(seat: Seat, dropped: list[UploadedFile]) -> None:
    bar = st.progress(0.0)
    for number, file in enumerate(dropped):
        bar.progress(number / len(dropped), f"Sending file {number + 1} of {len(dropped)}")
        if file.file_id in seat.visit.uploads:  # Another drop has interrupted this loop.
            continue
        try:
            job = seat.api.submit(file.getvalue(), filename=file.name, idempotency_key=file.file_id)
        except ApiError as error:
            if error.status is None or error.status >= 500 or error.status == 429:
                bar.empty()
                raise  # The files stay in the uploader, for another try.
            seat.visit.uploads[file.file_id] = Upload(file.name, cause=str(error))
        else:
            seat.visit.uploads[file.file_id] = Upload(file.name, job.id)
    st.session_state["drops"] = st.session_state.get("drops", 0) + 1
    st.rerun()


def _items(seat: Seat, ids: list[str]) -> dict[str, Item]:
    queries = (ItemQuery(id=ids[at : at + _IDS_A_QUERY], limit=_IDS_A_QUERY) for at in range(0, len(ids), _IDS_A_QUERY))
    return {item.id: item for query in queries for item in seat.api.items(query).items}


@st.fragment(run_every=0.7)
def _progress(seat: Seat, pending: list[str], total: int) -> None:
    with widgets.refusals():
        if sum(one.status in PENDING for one in _items(seat, pending).values()) < len(pending):
            st.rerun()
        st.progress(1 - len(pending) / total, f"Scanned {total - len(pending)} of {total}")


def _card(upload: Upload, item: Item | None) -> None:
    with st.container(border=True):
        widgets.name(upload.filename)
        if upload.cause:
            widgets.notice(f"It was refused, so nothing was checked: {upload.cause}", "error")
        elif not item:
            widgets.notice("It has been erased or quarantined.")
        elif item.status in PENDING:
            st.caption("Scanning…")
        else:
            media, verdict = st.columns(2, gap="medium")
            with media:
                show_media(item, f"scan-{id(upload)}", revealed=True)
            with verdict:
                show_verdict(item)
